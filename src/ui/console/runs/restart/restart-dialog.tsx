import { Button, Group, Stack, Text } from '@mantine/core';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { RunStatus, RunSummary } from '../../../../client/resources/runs.ts';
import { Dialog } from '../../../common/dialogs/dialog.tsx';
import { FormDialog } from '../../../common/dialogs/form-dialog.tsx';
import { Notice } from '../../../common/feedback/notice.tsx';
import { Loaded } from '../../../common/feedback/states.tsx';
import { useToast } from '../../../common/feedback/toasts.tsx';
import { OptionalSelect } from '../../../common/inputs/select.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { readOnce, useApiMutation } from '../../../live/queries.tsx';
import { useOwnsPage } from '../../../navigation/links.tsx';
import { hrefOf, navigate } from '../../../navigation/route.ts';
import { workflowTitleOf } from '../../../runs/labels.ts';
import { useRun } from '../../../runs/queries.ts';
import { useSession } from '../../../session/session.ts';
import { ErrorText } from '../../common/problem-row.tsx';
import { refusalTexts, stepTitle } from './labels.ts';
import { Plan } from './plan.tsx';
import { type RestartRequest, useRequestFields } from './use-request-fields.tsx';

/** A completed run can be restarted too, but only from a chosen step. */
export const restartable: RunStatus[] = ['failed', 'canceled', 'terminated'];

/** The server has further reasons to refuse, which the dialog shows. */
export function mayBeRestarted({ status, outcome, parentRunId, restartedAs }: RunSummary): boolean {
  return (
    (restartable.includes(status) || status === 'completed') &&
    outcome !== 'withdrawn' &&
    !parentRunId &&
    !restartedAs
  );
}

export function RestartDialog({ run, onClose }: { run: RunSummary; onClose(): void }): ReactNode {
  const { runId } = run;
  const { t } = useI18n();
  const { runs } = useSession().client;
  const toast = useToast();
  const ownsPage = useOwnsPage();
  const request = useRequestFields();
  const [fromStep, setFromStep] = useState<number>();
  const preview = useQuery({
    queryKey: ['restart', runId, fromStep],
    async queryFn() {
      const first = await runs.previewRestart(runId, { fromStep, limit: 1000 });
      for (let page = first; page.nextCursor; first.steps.push(...page.steps))
        page = await runs.previewRestart(runId, { fromStep, limit: 1000, cursor: page.nextCursor });
      return first;
    },
    placeholderData: keepPreviousData,
    ...readOnce,
  });
  const open = (newRunId: string): void => navigate(hrefOf(['runs', newRunId]));
  const restart = useApiMutation(async (entered: RestartRequest) => {
    const { runId: newRunId, duplicate } = await runs.restart(runId, { ...entered, fromStep });
    if (duplicate) return newRunId;
    onClose();
    const action = ownsPage ? { label: t('Open the new run'), run: () => open(newRunId) } : undefined;
    toast({ tone: 'success', text: t('The run was restarted.'), action });
    return undefined;
  });

  // A colleague may be quicker. If they chose another step, confirming is refused, and the run is then read again.
  const restartedAs = useRun(runId).data?.restartedAs;
  const others = restart.data ?? (restart.isPending ? undefined : restartedAs);
  const title = t('Restart “{title}”', { title: run.title ?? workflowTitleOf(run) });
  if (others)
    return (
      <Dialog title={title} size="lg" onClose={onClose}>
        <Stack>
          <Notice>
            {t(
              'This run has just been restarted, so no second run was started. There is nothing more to do.',
            )}
          </Notice>
          <Group justify="end" gap="xs">
            {ownsPage && (
              <Button variant="default" component="a" href={hrefOf(['runs', others])} onClick={onClose}>
                {t('Open the new run')}
              </Button>
            )}
            <Button data-autofocus onClick={onClose}>
              {t('Done')}
            </Button>
          </Group>
        </Stack>
      </Dialog>
    );

  const plan = preview.isPlaceholderData ? undefined : preview.data;
  const choices = (preview.data?.steps ?? []).filter(({ selectable }) => selectable);
  return (
    <FormDialog
      title={title}
      size="lg"
      fz="sm"
      submitLabel={t('Restart run')}
      cancelLabel={t('Go back')}
      destructive={!!plan?.counts.doubled}
      disabled={!plan || !!plan.refusal}
      mutation={restart}
      onSubmit={() => request.submit(restart.mutate)}
      onClose={onClose}
    >
      <Text inherit>
        {t(
          'A new run goes on with what this one has achieved. Remove the cause first, or it will end in the same way.',
        )}
      </Text>
      {(choices.length > 0 || fromStep) && (
        <OptionalSelect
          label={t('Restart from')}
          emptyLabel={run.status === 'completed' ? t('Choose…') : t('Where it stopped')}
          options={choices.map((step, index) => ({
            value: String(step.step),
            label: t('{number}. {title}', { number: index + 1, title: stepTitle(t, step) }),
          }))}
          value={fromStep?.toString()}
          onChange={(chosen) => setFromStep(chosen ? Number(chosen) : undefined)}
        />
      )}
      <Loaded query={preview}>
        {({ refusal, steps, version, previousVersion }) =>
          refusal ? (
            <Notice tone={refusal.kind === 'completed' ? 'neutral' : 'warning'}>
              {refusal.kind !== 'completed' && t('This run cannot be restarted now.')}{' '}
              {refusalTexts(t)[refusal.kind]}
              {['cannot_start', 'unsettled', 'too_long', 'key_in_use'].includes(refusal.kind) && (
                <ErrorText mt={6}>{refusal.message}</ErrorText>
              )}
            </Notice>
          ) : (
            <>
              {version !== previousVersion && (
                <Notice>
                  {t(
                    'The new run uses version {version} of the workflow. This one used version {previous}.',
                    {
                      version: String(version),
                      previous: String(previousVersion),
                    },
                  )}
                </Notice>
              )}
              <Plan steps={steps} onRetry={({ step }) => setFromStep(step)} />
            </>
          )
        }
      </Loaded>
      {!preview.data?.refusal && request.fields}
    </FormDialog>
  );
}
