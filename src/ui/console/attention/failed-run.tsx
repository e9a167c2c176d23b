import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { RunSummary } from '../../../client/resources/runs.ts';
import { RelativeTime } from '../../common/values/time.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { workflowTitleOf } from '../../runs/labels.ts';
import { useSession } from '../../session/session.ts';
import { ErrorText, ProblemRow } from '../common/problem-row.tsx';
import { RunLink, useActorNames } from '../common/values.tsx';

/** Its requester is told that an administrator can see why it failed. */
export function FailedRun({ run }: { run: RunSummary }): ReactNode {
  const { runId, updatedAt } = run;
  const { t } = useI18n();
  const { client } = useSession();
  const nameOf = useActorNames();
  const error = useQuery({
    queryKey: ['attention', 'run', runId, updatedAt],
    queryFn: () => client.runs.get(runId),
    staleTime: Number.POSITIVE_INFINITY,
  }).data?.error;
  return (
    <ProblemRow
      title={<RunLink runId={runId}>{run.title ?? workflowTitleOf(run)}</RunLink>}
      facts={
        <>
          <span>{t('Started by {name}', { name: nameOf(run.startedBy) })}</span>
          <RelativeTime at={updatedAt} />
        </>
      }
      cause={t(
        'It could not be carried out. Remove the cause, and tell the requester whether to send it again.',
      )}
      actions={null}
    >
      {error && <ErrorText>{error.message}</ErrorText>}
    </ProblemRow>
  );
}
