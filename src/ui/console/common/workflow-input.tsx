import { Button, Stack, Textarea } from '@mantine/core';
import { useInputState } from '@mantine/hooks';
import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { WorkflowSummary } from '../../../client/resources/runs.ts';
import { parseJson } from '../../../core/json.ts';
import { Dialog } from '../../common/dialogs/dialog.tsx';
import { ErrorNotice } from '../../common/feedback/notice.tsx';
import { EmptyState, Loaded } from '../../common/feedback/states.tsx';
import { Select } from '../../common/inputs/select.tsx';
import { LazyForm } from '../../forms/lazy-form.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { workflowTitle } from '../../runs/labels.ts';
import { useWorkflows } from '../../runs/queries.ts';

interface WorkflowDialogProps {
  title: string;
  onClose(): void;
  children(workflow: WorkflowSummary): ReactNode;
}

/** A select of workflows, above whatever depends on the chosen one. */
export function WorkflowDialog({ title, onClose, children }: WorkflowDialogProps): ReactNode {
  const { t } = useI18n();
  const [chosenId, choose] = useState<string>();
  const query = useWorkflows();
  const chosen = query.data?.find(({ id }) => id === chosenId) ?? query.data?.[0];
  // Fix the choice at once, or a newly published workflow could become the first and replace what was typed.
  if (chosenId === undefined && chosen) choose(chosen.id);
  return (
    <Dialog title={title} size="lg" onClose={onClose}>
      <Loaded query={query}>
        {(workflows) =>
          chosen ? (
            <Stack>
              <Select
                data-autofocus
                label={t('Workflow')}
                options={workflows.map((workflow) => ({
                  value: workflow.id,
                  label: workflowTitle(workflow),
                }))}
                value={chosen.id}
                onChange={choose}
              />
              {children(chosen)}
            </Stack>
          ) : (
            <EmptyState title={t('Nothing to start')}>
              {t('No workflow allows you to start it. Its setting startableBy says who may.')}
            </EmptyState>
          )
        }
      </Loaded>
    </Dialog>
  );
}

interface InputFormProps {
  schema: WorkflowSummary['inputSchema'];
  submitLabel: string;
  jsonLabel?: string;
  onSubmit(input: unknown): Promise<unknown>;
}

/** A workflow's input or a signal's payload: a form, or a JSON field if it has no schema. */
export function InputForm({ schema, submitLabel, jsonLabel, onSubmit }: InputFormProps): ReactNode {
  const { t } = useI18n();
  const json = useJsonField(jsonLabel ?? t('Input'));
  const submit = useMutation({ mutationFn: async () => onSubmit(json.read()) });
  if (schema)
    return (
      <LazyForm withoutDecision form={{ jsonSchema: schema }} submitLabel={submitLabel} onSubmit={onSubmit} />
    );
  return (
    <Stack gap="sm">
      {json.field}
      <ErrorNotice error={submit.error} />
      <Button me="auto" loading={submit.isPending} onClick={() => submit.mutate()}>
        {submitLabel}
      </Button>
    </Stack>
  );
}

/** A JSON field. `read` returns undefined if it is empty, and throws if it is invalid. */
function useJsonField(label: string): { field: ReactNode; read(): unknown } {
  const { t } = useI18n();
  const [text, setText] = useInputState('');
  return {
    field: (
      <Textarea
        label={label}
        description={t('As JSON. Leave it empty if none is needed.')}
        styles={{ input: { fontFamily: 'var(--mantine-font-family-monospace)' } }}
        spellCheck={false}
        value={text}
        onChange={setText}
      />
    ),
    read() {
      if (text.trim() === '') return undefined;
      let read: ReturnType<typeof parseJson>;
      try {
        read = parseJson(text.trim());
      } catch (cause) {
        throw new Error(t('This is not JSON: {problem}', { problem: (cause as Error).message }), { cause });
      }
      if (!read.issue) return read.value;
      const place = read.issue.path || label;
      throw new Error(t('The number in “{place}” has too many digits. Put quotes around it', { place }));
    },
  };
}
