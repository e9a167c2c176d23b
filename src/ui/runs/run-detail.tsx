import { Group, Stack, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { Loaded } from '../common/loaded.tsx';
import { Panel } from '../common/panel.tsx';
import { isBlank, Values } from '../common/values.tsx';
import { useSession } from '../session/session.ts';
import { useRun, useWorkflows } from './queries.ts';
import { RunStart, StatusBadge, titleOf } from './run-facts.tsx';
import { RunHistory } from './run-history.tsx';
import { RunProgress } from './run-progress.tsx';
import { RunRepairs } from './run-repairs.tsx';

export function RunDetail({ runId }: { runId: string }): ReactNode {
  const operates = useSession().may('runs:operate');
  const workflows = useWorkflows().data;
  return (
    <Loaded query={useRun(runId)}>
      {(run) => (
        <Stack>
          <Stack gap="xs">
            <Title order={2} size="h3">
              {titleOf(run, workflows)}
            </Title>
            <Group gap="0.5rem 1rem" fz="sm" c="dimmed">
              <StatusBadge run={run} />
              {run.key && <span>{run.key}</span>}
              {operates && <span>Version {run.version}</span>}
              <RunStart run={run} />
            </Group>
          </Stack>
          <RunProgress run={run} />
          {operates && <RunRepairs run={run} />}
          {!isBlank(run.result) && (
            <Panel title="Result">
              <Values value={run.result} />
            </Panel>
          )}
          {!isBlank(run.input) && (
            <Panel title="Request">
              <Values
                value={run.input}
                schema={workflows?.find(({ id }) => id === run.workflow)?.inputSchema}
              />
            </Panel>
          )}
          {operates && <RunHistory runId={runId} />}
        </Stack>
      )}
    </Loaded>
  );
}
