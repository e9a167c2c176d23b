import type { RestartRefusal, RestartStep } from '../../../../client/resources/restarts.ts';
import { humanize } from '../../../i18n/formats.ts';
import type { Translator } from '../../../i18n/i18n.tsx';
import type { Localizer } from '../../../session/session.ts';

/** A step of one run, or the like steps of many. */
export interface PlannedStep
  extends Pick<RestartStep, 'kind' | 'name' | 'title' | 'plan' | 'cause' | 'doubles' | 'failsAgain'> {
  decision?: RestartStep['decision'];
  count?: number;
}

export function asksPeople({ kind }: PlannedStep): boolean {
  return kind === 'approval' || kind === 'task';
}

export function stepTitle(t: Translator, { kind, name, title }: PlannedStep): string {
  const own = title ?? humanize(name);
  if (kind === 'sleep') return t('Timer');
  if (kind === 'signal') return t('Signal: {names}', { names: name });
  if (kind === 'child') return t('Child run: {workflow}', { workflow: own });
  // One with no policy is named after its kind.
  if (kind === 'approval')
    return title || name !== kind ? t('Approval: {title}', { title: own }) : t('Approval');
  return kind === 'task' && !title && name === kind ? t('Question to a person') : own;
}

/** What a restart does about a step, and why. */
export function describePlan(localizer: Localizer, step: PlannedStep): string {
  const { t } = localizer;
  if (step.plan === 'keep') return describeKept(localizer, step);
  if (step.cause === 'resumed') return t('It did not complete, and is itself restarted where it stopped.');
  if (step.cause === 'outdated' && step.kind === 'approval')
    return t('No stage applied, so no one was asked. It is worked out anew, by today’s rules.');
  const causes: Partial<Record<RestartStep['cause'], string>> = {
    chosen: t('You chose to restart from here or earlier.'),
    undone: t('It was undone when the run ended.'),
    outdated: t('It came after a step that was undone.'),
    failed: t('It failed.'),
    uncertain: t('It may have gone through, and keeps the key by which the other system can tell a repeat.'),
    unfinished: asksPeople(step) ? t('No one had decided it.') : t('It had not finished.'),
  };
  return [causes[step.cause], describeRepeat(t, step)].filter(Boolean).join(' ');
}

function describeRepeat(t: Translator, step: PlannedStep): string {
  if (asksPeople(step)) return t('People are asked again.');
  if (step.kind === 'signal')
    return t('The new run listens for it again. If the run needs it to go on, it must be sent.');
  if (step.kind === 'sleep') return t('The wait begins again.');
  return step.kind === 'child' ? t('It is started again.') : t('It is carried out again.');
}

function describeKept({ t, format, nameOf }: Localizer, step: PlannedStep): string {
  const { cause, decision } = step;
  if (step.failsAgain) return t('It failed, and the run gave up. It is not tried again unless you say so.');
  if (cause === 'handled')
    return t('It failed or timed out, and the run went on by another way. That stands.');
  if (cause === 'undelivered')
    return t('It is still to be delivered for the old run, and is not sent twice.');
  if (!asksPeople(step)) return step.kind === 'signal' ? t('Already received.') : t('Already done.');
  if (step.kind === 'approval' && !decision) return t('It keeps its stages, which are listed one by one.');
  if (!decision?.by.length) return t('Already decided. No one is asked again.');
  const people = format.list(decision.by.map(nameOf));
  return {
    approved: t('Approved by {people}. No one is asked again.', { people }),
    rejected: t('Rejected by {people}, and that rejection stands.', { people }),
    completed: t('Answered by {people}. No one is asked again.', { people }),
  }[decision.outcome];
}

/** Why a run cannot be restarted, and the next move. */
export function refusalTexts(t: Translator): Record<RestartRefusal['kind'], string> {
  return {
    not_ended: t('It has not ended yet.'),
    completed: t('It has completed, so it can only be restarted from a step that you choose.'),
    withdrawn: t('Its requester withdrew or changed it.'),
    child: t('Another run started it. Restart that run instead.'),
    restarted: t('It has already been restarted.'),
    unsettled: t('One of its steps is still under way, or it is not known what became of it.'),
    too_long: t('It has taken too many steps to be restarted.'),
    key_in_use: t(
      'Another run with the same key is open. Or one has been started since, and may have done the work.',
    ),
    no_such_step: t('It cannot be restarted from the chosen step.'),
    cannot_start: t('Its workflow no longer exists, or does not accept its input.'),
  };
}
