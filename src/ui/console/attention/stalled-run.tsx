import { Button } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { Run, RunSummary } from '../../../client/resources/runs.ts';
import { ErrorNotice } from '../../common/feedback/notice.tsx';
import { Muted } from '../../common/layout/panel.tsx';
import { RelativeTime } from '../../common/values/time.tsx';
import { DesignerDialog } from '../../designer/frame/designer-dialog.tsx';
import { humanize } from '../../i18n/formats.ts';
import { type Translator, useI18n } from '../../i18n/i18n.tsx';
import { describeRemedy, describeStall } from '../../runs/describe-problem.ts';
import { workflowTitleOf } from '../../runs/labels.ts';
import { useSession } from '../../session/session.ts';
import { ErrorText, ProblemRow } from '../common/problem-row.tsx';
import { RunLink, useActorNames } from '../common/values.tsx';
import type { DefinitionRef } from '../definitions/route.ts';
import { RepairDialog } from '../runs/repair.tsx';

export function StalledRun({ run }: { run: RunSummary }): ReactNode {
  const { runId, updatedAt } = run;
  const { t } = useI18n();
  const { client, may } = useSession();
  const nameOf = useActorNames();
  const [repair, setRepair] = useState<'retry' | 'cancel'>();
  const [isEditing, setEditing] = useState(false);
  const [isCorrected, setCorrected] = useState(false);
  // Not keyed under `runs`, or every change in the tenant would read every row's run again.
  const details = useQuery({
    queryKey: ['attention', 'run', runId, updatedAt],
    queryFn: () => client.runs.get(runId),
    staleTime: Number.POSITIVE_INFINITY,
  });
  const error = details.data?.error;
  const policy = policyOf(error);
  const isMissing = error?.code === 'policy_not_found';
  const isPublisher = may('documents:publish');
  const inUse = useQuery({
    queryKey: ['definitions', 'policy', { name: policy }],
    queryFn: () => client.approvalPolicies.get(policy as string),
    enabled: !!policy && !isMissing && isPublisher,
  }).data;
  const isLocked = inUse?.scope === 'system' && !inUse.overridable;
  const base: DefinitionRef | undefined = policy && !isMissing ? { name: policy } : undefined;

  function advice(): string {
    if (!policy) return describeRemedy(t, error?.code);
    if (isLocked)
      return t('Only those who run this application can change the policy. Retry once they have.');
    if (!isPublisher) return t('Ask someone who may publish policies to put it right, and then retry.');
    return isCorrected
      ? t('The policy is published. Now retry the run.')
      : t('Put the policy right, and then retry.');
  }
  const canCorrect = !!policy && isPublisher && !isLocked;
  const texts = {
    retry: { submitLabel: t('Retry run'), title: t('Retry this run?') },
    cancel: { submitLabel: t('Cancel run'), title: t('Cancel this run?') },
  };
  return (
    <ProblemRow
      title={<RunLink runId={runId}>{run.title ?? workflowTitleOf(run)}</RunLink>}
      facts={
        <>
          {run.key && <span>{run.key}</span>}
          <span>{t('Started by {name}', { name: nameOf(run.startedBy) })}</span>
          <RelativeTime at={updatedAt} />
        </>
      }
      cause={policy ? causeOf(t, policy, isMissing) : describeStall(t, error?.code)}
      actions={
        <>
          {canCorrect && (
            <Button size="xs" variant={isCorrected ? 'default' : 'light'} onClick={() => setEditing(true)}>
              {isMissing ? t('Write the policy') : t('Correct the policy')}
            </Button>
          )}
          <Button
            size="xs"
            variant={canCorrect && !isCorrected ? 'default' : 'light'}
            onClick={() => setRepair('retry')}
          >
            {t('Retry')}
          </Button>
          <Button size="xs" variant="default" onClick={() => setRepair('cancel')}>
            {t('Cancel run')}
          </Button>
        </>
      }
    >
      {error && <ErrorText>{error.message}</ErrorText>}
      <ErrorNotice error={details.error} />
      <Muted>{advice()}</Muted>
      {isEditing && (
        <DesignerDialog
          kind="policy"
          label={isMissing ? t('Write the policy') : t('Correct the policy')}
          base={base}
          newName={isMissing ? policy : undefined}
          about={error && <ErrorText>{error.message}</ErrorText>}
          onClose={() => setEditing(false)}
          onPublished={() => {
            setCorrected(true);
            setEditing(false);
          }}
        />
      )}
      {repair && (
        <RepairDialog
          repair={repair}
          {...texts[repair]}
          onConfirm={async (reason) => {
            await client.runs.repair(runId, repair, reason);
            setCorrected(false);
          }}
          onClose={() => setRepair(undefined)}
        />
      )}
    </ProblemRow>
  );
}

/** The name of the policy that stalled a run. A stored error has it only in its message. */
function policyOf(error: Run['error']): string | undefined {
  if (error?.code !== 'invalid_policy' && error?.code !== 'policy_not_found') return undefined;
  return [...error.message.matchAll(/approval policy "([^"]+)"/g)].at(-1)?.[1];
}

function causeOf(t: Translator, policy: string, isMissing: boolean): string {
  return isMissing
    ? t('It needs the approval policy “{policy}”, which does not exist. No one has been asked.', { policy })
    : t('The approval policy “{policy}” could not tell who must approve it. No one has been asked.', {
        policy: humanize(policy),
      });
}
