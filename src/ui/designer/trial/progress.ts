import type { Trial } from '../../../client/resources/trials.ts';
import { append } from '../../../core/collections.ts';
import type { Translator } from '../../i18n/i18n.tsx';
import { requestStatusLabels } from '../../requests/labels.ts';
import type { Progress, StageProgress } from '../diagram/progress.ts';

/** Where the trial stands, for the diagram. */
export function progressOf(t: Translator, { progress, stages, isOver, problem }: Trial): Progress {
  const byStep = new Map<string, StageProgress[]>();
  for (const { step, name, status } of stages)
    append(byStep, step, { name, ...describeStage(t, status, progress.current.includes(step)) });
  return {
    ...progress,
    exits: new Map(Object.entries(progress.exits)),
    stages: byStep,
    ended: isOver && !problem,
  };
}

function describeStage(
  t: Translator,
  status: Trial['stages'][number]['status'],
  isUnderWay: boolean,
): Omit<StageProgress, 'name'> {
  if (status === 'skipped') return { state: 'ahead', note: t('Skipped') };
  if (status === 'ahead') return { state: 'ahead', note: isUnderWay ? t('To come') : t('Not asked') };
  if (status === 'open') return { state: 'current', note: t('Waiting') };
  const state = status === 'approved' ? 'done' : status === 'rejected' ? 'failed' : 'stopped';
  return { state, note: requestStatusLabels(t)[status].label };
}
