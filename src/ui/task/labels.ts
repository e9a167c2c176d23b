import type { Assignment, AttentionCause, Priority, TaskSummary } from '../../client/resources/tasks.ts';
import type { Actor } from '../../client/types.ts';
import type { StatusLabel, Tone } from '../common/feedback/tag.tsx';
import { humanize } from '../i18n/formats.ts';
import type { Translator } from '../i18n/i18n.tsx';
import type { Localizer } from '../session/session.ts';

export { isOpen } from '../../tasks/task.ts';

/** The most urgent first. */
export function priorityNames(t: Translator): Record<Priority, string> {
  return { urgent: t('Urgent'), high: t('High'), medium: t('Medium'), low: t('Low') };
}

export const priorityTones: Record<Priority, Tone> = {
  urgent: 'danger',
  high: 'warning',
  medium: 'neutral',
  low: 'neutral',
};

export type Decided = Partial<Pick<TaskSummary, 'outcome' | 'decision'>>;

/** The label of the decision's button. */
export function decisionName({ value, label }: NonNullable<TaskSummary['decision']>): string {
  return label === String(value) ? humanize(label) : label;
}

/** A task's status, or its decision if it is completed. */
export function taskStatusLabel(
  t: Translator,
  {
    status,
    outcome,
    decision,
    closure,
  }: Pick<TaskSummary, 'status'> & Partial<Pick<TaskSummary, 'closure'>> & Decided,
): StatusLabel {
  const labels = {
    pending: { label: t('Open'), tone: 'accent' },
    claimed: { label: t('Claimed'), tone: 'accent' },
    approved: { label: t('Approved'), tone: 'success' },
    rejected: { label: t('Rejected'), tone: 'danger' },
    completed: { label: t('Done'), tone: 'success' },
    canceled: { label: t('Canceled'), tone: 'neutral' },
    expired: { label: t('Expired'), tone: 'warning' },
    withdrawn: { label: t('Withdrawn'), tone: 'neutral' },
    amended: { label: t('Amended'), tone: 'neutral' },
  } as const;
  const byStatus = labels[closure ?? outcome ?? status];
  if (!decision) return byStatus;
  if (outcome === 'approved' || (outcome === 'rejected' && decision.choices <= 2)) return byStatus;
  // If there are several ways not to approve, such as asking for more, the choice is named, and not in red.
  const name = decisionName(decision);
  if (/^reject$/i.test(name)) return labels.rejected;
  return { label: /^approve$/i.test(name) ? labels.approved.label : name, tone: 'neutral' };
}

/** What kind of task it is, unless its title says so already. */
export function kindOf({ stage, typeName, title }: TaskSummary): string | undefined {
  const kind = stage ?? typeName;
  return kind === title ? undefined : kind;
}

export function formatActor({ t, nameOf }: Localizer, actor: Actor): string {
  function own(): string {
    if (actor.kind === 'user') return nameOf(actor.userId);
    if (actor.kind === 'service') return t('Service {id}', { id: actor.serviceId });
    if (actor.kind !== 'system') return t('Unidentified');
    const id = /^schedule:(.*)$/s.exec(actor.reason)?.[1];
    return id ? t('Schedule {id}', { id }) : t('System');
  }
  return actor.onBehalfOf
    ? t('{name} for {person}', { name: own(), person: nameOf(actor.onBehalfOf) })
    : own();
}

/** The program that asked, if a task has no workflow and no person asked for it themselves. */
export function askingProgram(localizer: Localizer, { askedBy }: TaskSummary): string | undefined {
  if (!askedBy || askedBy.kind === 'user') return undefined;
  return formatActor(localizer, { ...askedBy, onBehalfOf: undefined });
}

/** Why no one can finish a task. */
export function attentionText(t: Translator, cause: AttentionCause): string {
  const texts: Record<AttentionCause, string> = {
    unknown_person: t('It is assigned to someone who has left or is not known.'),
    empty_role: t('No one has the role that it is assigned to.'),
    no_manager: t('The requester has no manager who can answer it.'),
    no_one_eligible: t(
      'The people it is assigned to may not answer it, for example because it is above their limit.',
    ),
    everyone_excluded: t('Everyone who has it has had another part in this request.'),
    everyone_away: t('Everyone who has it is away, with no substitute who can answer.'),
    quorum_out_of_reach: t('Too few people are left to give the approvals that it needs.'),
    directory_unavailable: t(
      'The directory of people cannot be reached, so the manager is not known yet. It goes on by itself once the directory is back.',
    ),
  };
  return texts[cause];
}

/** Why the reader may not answer a task. */
export function barText(t: Translator, bar: 'not_eligible' | 'own_request' | 'other_part'): string {
  if (bar === 'not_eligible')
    return t(
      'You cannot answer this task, because you do not meet its conditions, such as an approval limit.',
    );
  return bar === 'own_request'
    ? t('This is your own request, so someone else must decide it.')
    : t('You have had another part in this request, so someone else must decide it.');
}

const maxNamed = 6;

export function formatAssignees({ t, format, nameOf }: Localizer, { users, roles }: Assignment): string {
  const named = [...users.slice(0, maxNamed).map(nameOf), ...roles.slice(0, maxNamed).map(humanize)];
  const restCount = users.length + roles.length - named.length;
  return format.list(restCount > 0 ? [...named, t.count(restCount, '1 other', '{count} others')] : named);
}

/** As `formatAssignees`, also while the requester's manager is still being looked up. */
export function formatHolders(localizer: Localizer, assignment: Assignment, awaitsManager: boolean): string {
  const { t, format } = localizer;
  const holders = [awaitsManager && t('The requester’s manager'), formatAssignees(localizer, assignment)];
  return format.list(holders.filter((holder): holder is string => !!holder)) || t('No one');
}

/** Whose vote it is, as a label. `formatPerson` is for sentences. */
export function formatVoter({ t, nameOf }: Localizer, userId: string, onBehalfOf?: string | null): string {
  return onBehalfOf
    ? t('{name} for {other}', { name: nameOf(userId), other: nameOf(onBehalfOf) })
    : nameOf(userId);
}

export function formatPerson({ t, nameOf }: Localizer, userId: string, onBehalfOf?: string | null): string {
  return onBehalfOf
    ? t('{name} (for {other})', { name: nameOf(userId), other: nameOf(onBehalfOf) })
    : nameOf(userId);
}

/** Counts stop here, because an exact count takes time in proportion to the number of tasks. */
export const maxCounted = 1000;

export interface TaskCount {
  total: number;
  capped?: boolean;
}

export function formatCount(t: Translator, { total, capped }: TaskCount): string {
  return capped ? t('{count}+', { count: total }) : t('{count}', { count: total });
}

export function formatTaskCount(t: Translator, { total, capped }: TaskCount): string {
  return capped ? t('{count}+ tasks', { count: total }) : t.count(total, '{count} task', '{count} tasks');
}
