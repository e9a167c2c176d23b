import { NativeSelect, Stack, Title } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { hasCode } from '../../client/api-error.ts';
import type { WorkflowSummary } from '../../client/types.ts';
import { EmptyState } from '../common/empty-state.tsx';
import { Loaded } from '../common/loaded.tsx';
import { Panel } from '../common/panel.tsx';
import { JsonForm } from '../forms/json-form.tsx';
import { LazyForm } from '../forms/lazy-form.tsx';
import { navigate } from '../navigation/route.ts';
import { useStartRun, useWorkflows } from './queries.ts';

export function NewRequest(): ReactNode {
  const [chosenId, choose] = useState<string>();
  return (
    <Loaded query={useWorkflows()}>
      {(workflows) => {
        const chosen = workflows.find(({ id }) => id === chosenId) ?? workflows[0];
        if (!chosen)
          return <EmptyState title="Nothing to start">No workflow has been set up yet.</EmptyState>;
        return (
          <Stack>
            <Title order={2} size="h3">
              New request
            </Title>
            {workflows.length > 1 && (
              <NativeSelect
                label="Kind of request"
                data={workflows.map(({ id, title }) => ({ value: id, label: title }))}
                value={chosen.id}
                onChange={(event) => choose(event.currentTarget.value)}
              />
            )}
            <StartForm key={chosen.id} workflow={chosen} />
          </Stack>
        );
      }}
    </Loaded>
  );
}

function StartForm({ workflow: { id, title, inputSchema } }: { workflow: WorkflowSummary }): ReactNode {
  const start = useStartRun(id);
  const send = (input: unknown): Promise<unknown> =>
    start
      .mutateAsync(input, { onSuccess: ({ runId }) => navigate({ view: 'requests', selected: runId }) })
      .catch(explainConflict);
  return (
    <Panel title={title}>
      {inputSchema ? (
        <LazyForm form={{ jsonSchema: inputSchema }} submitLabel="Send request" onSubmit={send} />
      ) : (
        <JsonForm submitLabel="Send request" onSubmit={send} />
      )}
    </Panel>
  );
}

/** An attempt that seemed to fail did arrive, and the form has been edited since. */
function explainConflict(error: unknown): never {
  if (!hasCode(error, 'idempotency_conflict')) throw error;
  throw new Error(
    'This request was already sent, before your latest changes. You will find it under My requests.',
  );
}
