import { Button } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { RunSummary } from '../../../client/resources/runs.ts';
import { RelativeTime } from '../../common/values/time.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { workflowTitleOf } from '../../runs/labels.ts';
import { useSession } from '../../session/session.ts';
import { ErrorText, ProblemRow } from '../common/problem-row.tsx';
import { RunLink, useActorNames } from '../common/values.tsx';
import { mayBeRestarted } from '../runs/restart/restart-dialog.tsx';

/** Its requester is told that an administrator can see why it failed. */
export function FailedRun({ run, onRestart }: { run: RunSummary; onRestart(): void }): ReactNode {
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
      cause={
        mayBeRestarted(run)
          ? t(
              'It could not be carried out. Remove the cause, and restart it. What people have decided is kept.',
            )
          : t(
              'It could not be carried out. Another run started it, so that is the one to restart if it failed too.',
            )
      }
      actions={
        mayBeRestarted(run) && (
          <Button size="xs" variant="light" onClick={onRestart}>
            {t('Restart from a step')}
          </Button>
        )
      }
    >
      {error && <ErrorText>{error.message}</ErrorText>}
    </ProblemRow>
  );
}
