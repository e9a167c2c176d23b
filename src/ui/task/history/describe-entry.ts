import type { HistoryAction, TaskHistoryEntry } from '../../../client/resources/tasks.ts';
import { historyActions } from '../../../tasks/task.ts';
import type { Translator } from '../../i18n/i18n.tsx';
import type { Localizer } from '../../session/session.ts';
import {
  attentionText,
  type Decided,
  decisionName,
  formatActor,
  formatAssignees,
  formatPerson,
  priorityNames,
} from '../labels.ts';

/** Views and draft saves appear only in the audit export. */
export const visibleActions: HistoryAction[] = historyActions.filter(
  (action) => action !== 'viewed' && action !== 'draft_saved',
);

/** Describes a history entry in a sentence or two, without its reason or comment. */
export function describeEntry(localizer: Localizer, entry: TaskHistoryEntry): string {
  const { t, nameOf } = localizer;
  const { action, actor, userId, details } = entry;
  const program = actor.kind === 'service' ? formatActor(localizer, actor) : t('The workflow');
  const name = userId ? formatPerson(localizer, userId, actor.onBehalfOf) : program;
  const assignees = details.after?.assignment ? formatAssignees(localizer, details.after.assignment) : '';
  const changes = describeChanges(localizer, name, entry);
  const { delegation, holder, attachment } = details;
  const delegate = (): string => (delegation ? nameOf(delegation.to) : '');
  const file = attachment?.name;
  const cause = details.cause ? [attentionText(t, details.cause)] : [];
  const sentences: Record<HistoryAction, () => string> = {
    created: () =>
      assignees ? t('The task was assigned to {assignees}.', { assignees }) : t('The task was created.'),
    assigned: () => t('The task was assigned to {assignees}.', { assignees }),
    attention_needed: () =>
      [t('No one could finish the task, so it needed an administrator.'), ...cause].join(' '),
    attention_cleared: () => t('The task no longer needed an administrator.'),
    viewed: () => t('{name} opened the task.', { name }),
    draft_saved: () => t('{name} worked on the draft.', { name }),
    reused: () => t('{name} restarted the request, which kept this result.', { name }),
    claimed: () => t('{name} claimed the task.', { name }),
    unclaimed: () =>
      !holder || holder === userId
        ? t('{name} released the task.', { name })
        : t('{name} released the claim of {holder}.', { name, holder: nameOf(holder) }),
    delegated: () => t('{name} delegated the task to {delegate}.', { name, delegate: delegate() }),
    delegation_ended: () => t('{name} ended the delegation to {delegate}.', { name, delegate: delegate() }),
    reassigned: () => t('{name} reassigned the task to {assignees}.', { name, assignees }),
    updated: () => changes.join(' ') || t('{name} changed the task.', { name }),
    commented: () => t('{name} commented.', { name }),
    attached: () =>
      file ? t('{name} attached {file}.', { name, file }) : t('{name} attached a file.', { name }),
    detached: () =>
      file ? t('{name} removed {file}.', { name, file }) : t('{name} removed a file.', { name }),
    sent_back: () => t('{name} sent the task back to the requester.', { name }),
    replied: () => t('{name} replied.', { name }),
    resumed: () => t('The requester did not reply in time, so the task went on.'),
    reminded: () =>
      details.requester
        ? t('{name} was reminded to reply.', { name: nameOf(details.requester) })
        : t('A reminder was sent.'),
    escalated: () =>
      [
        t('The task was escalated, and is now with {assignees}.', { assignees }),
        ...changes,
        ...(details.cause ? [t('No one who had it could answer.')] : []),
      ].join(' '),
    voted: () => describeVote(t, name, details),
    completed: () => describeDecision(t, name, details),
    canceled: () =>
      describeCancellation(t, userId || !details.closure ? name : t('An administrator'), details),
    expired: () => t('The task expired before it was decided.'),
  };
  // A page that was loaded before an upgrade may meet an action that it does not know.
  return sentences[action]?.();
}

function describeCancellation(t: Translator, name: string, { closure }: TaskHistoryEntry['details']): string {
  if (closure === 'withdrawn') return t('{name} withdrew the request.', { name });
  if (closure === 'amended') return t('{name} changed the request, so this task was closed.', { name });
  return closure ? t('{name} canceled the request.', { name }) : t('{name} canceled the task.', { name });
}

function describeVote(t: Translator, name: string, { outcome, decision }: Decided): string {
  if (decision) return t('{name} voted “{decision}”.', { name, decision: decisionName(decision) });
  if (outcome === 'approved') return t('{name} voted to approve.', { name });
  return outcome === 'rejected' ? t('{name} voted to reject.', { name }) : t('{name} answered.', { name });
}

export function describeDecision(t: Translator, name: string, { outcome, decision }: Decided): string {
  if (decision) return t('{name} chose “{decision}”.', { name, decision: decisionName(decision) });
  if (outcome === 'approved') return t('{name} approved the task.', { name });
  return outcome === 'rejected'
    ? t('{name} rejected the task.', { name })
    : t('{name} completed the task.', { name });
}

function describeChanges({ t, format }: Localizer, name: string, { details }: TaskHistoryEntry): string[] {
  const { before = {}, after = {} } = details;
  const { title, description, priority, dueDate } = after;
  return [
    title && title !== before.title && t('{name} renamed the task to “{title}”.', { name, title }),
    description !== undefined &&
      description !== before.description &&
      t('{name} changed the description.', { name }),
    priority &&
      priority !== before.priority &&
      t('{name} set the priority to {priority}.', { name, priority: priorityNames(t)[priority] }),
    dueDate &&
      dueDate !== before.dueDate &&
      t('{name} moved the due date to {date}.', { name, date: format.instant(dueDate) }),
    dueDate === null && before.dueDate && t('{name} removed the due date.', { name }),
  ].filter((sentence): sentence is string => !!sentence);
}
