import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { type ReactNode, useMemo, useState } from 'react';
import type { Run, RunPath } from '../../../../client/resources/runs.ts';
import { Loaded } from '../../../common/feedback/states.tsx';
import { Select } from '../../../common/inputs/select.tsx';
import { Muted, Panel } from '../../../common/layout/panel.tsx';
import { useNow } from '../../../common/values/time.tsx';
import { Diagram } from '../../../designer/diagram/diagram.tsx';
import type { Progress, StageProgress } from '../../../designer/diagram/progress.ts';
import { humanize } from '../../../i18n/formats.ts';
import { type I18n, useI18n } from '../../../i18n/i18n.tsx';
import { useSession } from '../../../session/session.ts';
import type { Timeline } from './run-timeline.tsx';
import { endingLabel } from './step-labels.ts';
import { stagesOf, type TimelineStage, type TimelineStep } from './steps.ts';
import { formatElapsed } from './time-axis.tsx';

/** A run of a document on that document's diagram: the way that it took, and where it stands. */
export function RunDiagram({ run, timeline }: { run: Run; timeline: Timeline }): ReactNode {
  const { t } = useI18n();
  const { runs } = useSession().client;
  const [earlier, setEarlier] = useState<number>();
  const round = earlier ?? run.round;
  const { data: history, isPending } = timeline.query;
  // Each reading is a replay, so it follows this run's history, and not every change among the tenant's runs.
  const moment = earlier ? undefined : history?.isWhole ? history.eventCount : run.updatedAt;
  const query = useQuery({
    queryKey: ['run-path', run.runId, round, moment],
    queryFn: () => runs.path(run.runId, { round }),
    enabled: !isPending,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const rounds = Array.from({ length: run.round }, (_, index) => ({
    value: String(index + 1),
    label: t('Round {round}', { round: index + 1 }),
  }));
  const choice = run.round > 1 && (
    <Select
      size="xs"
      aria-label={t('Round to show')}
      options={rounds}
      value={String(round)}
      onChange={(value) => setEarlier(Number(value) < run.round ? Number(value) : undefined)}
    />
  );
  return (
    <Panel title={t('Diagram')} aside={choice}>
      <Loaded query={query}>{(path) => <Shown path={path} lines={history?.steps} />}</Loaded>
      {query.data?.isWhole === false && (
        <Muted>{t('Only the first part of the way is shown. The timeline has the rest.')}</Muted>
      )}
    </Panel>
  );
}

function Shown({ path, lines }: { path: RunPath; lines: TimelineStep[] | undefined }): ReactNode {
  const i18n = useI18n();
  const minute = Math.floor(useNow() / 60_000);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a step that is waiting grows older by the minute
  const progress = useMemo(() => progressOf(i18n, path, lines ?? []), [i18n, path, lines, minute]);
  return <Diagram document={path.document} progress={progress} maxHeight={560} />;
}

function progressOf(
  i18n: I18n,
  { visited, steps, completed, isWhole }: RunPath,
  lines: TimelineStep[],
): Progress {
  const { t } = i18n;
  const idsIn = (wanted: string): string[] => steps.flatMap(({ id, state }) => (state === wanted ? id : []));
  const approvals = new Map(lines.flatMap((line) => (line.begun ? [[line.begun.approvalId, line]] : [])));
  const notes = new Map<string, string>();
  const stages = new Map<string, StageProgress[]>();
  for (const { id, state, enteredAt, leftAt, approvalId } of steps) {
    const ms = (leftAt ? Date.parse(leftAt) : Date.now()) - Date.parse(enteredAt);
    const duration = formatElapsed(i18n, ms);
    if (leftAt && ms > 0) notes.set(id, duration);
    else if (!leftAt && isWhole)
      notes.set(id, ms < 60_000 ? t('Just begun') : t('For {duration}', { duration }));
    const approval = approvals.get(approvalId ?? '');
    if (approval)
      stages.set(
        id,
        stagesOf(approval).map((stage) => stageProgressOf(i18n, stage, state === 'current')),
      );
  }
  const exits = new Map(steps.map((step) => [step.id, step.exits]));
  const current = isWhole ? idsIn('current') : [];
  return {
    visited,
    current,
    failed: idsIn('failed'),
    stopped: idsIn('stopped'),
    ended: completed,
    exits,
    notes,
    stages,
  };
}

function stageProgressOf({ t }: I18n, { name: id, task }: TimelineStage, isOpen: boolean): StageProgress {
  const name = humanize(id);
  if (!task) return { name, state: 'ahead', note: isOpen ? t('To come') : t('Not asked') };
  if (!task.outcome)
    return isOpen
      ? { name, state: 'current', note: t('Waiting') }
      : { name, state: 'stopped', note: t('Stopped') };
  const { outcome } = task.outcome;
  const state = outcome === 'approved' ? 'done' : outcome === 'rejected' ? 'failed' : 'stopped';
  return { name, state, note: endingLabel(t, task.outcome).label };
}
