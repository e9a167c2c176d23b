import { limits } from '../core/limits.ts';
import { truncateText } from '../core/text.ts';
import type { NewHistoryEntry, TaskChange } from '../tasks/rules/change.ts';
import type { TaskState } from '../tasks/rules/state.ts';
import { type TrialEvent, trialLimits } from './trial.ts';
import type { World } from './world.ts';

type Told = Omit<TrialEvent, 'at'>;

/** Logs a change's history entries, and whom its notifications would reach. */
export async function noteChange(
  world: World,
  { step }: { step: string },
  change: TaskChange,
): Promise<void> {
  const { task, entries, notifications } = change;
  const about = { step, subject: truncateText(task.stage ?? task.title, limits.maxIdLength) };
  for (const entry of entries) {
    const told = tell(entry, task);
    if (told) world.note({ ...about, ...told });
  }
  for (const notification of notifications) {
    const people = await world.roster.reachedBy(notification, world.now);
    const roles = world.roster.hasDirectory ? [] : notification.roles;
    if (people.length + roles.length > 0)
      world.note({ ...about, kind: 'notified', notices: notification.kinds, people, roles });
  }
}

function tell({ action, actor, details = {} }: NewHistoryEntry, task: TaskState): Told | undefined {
  const people = actor.userId === undefined ? [] : [actor.userId];
  const added = (list: 'users' | 'roles'): string[] =>
    (details.after?.assignment?.[list] ?? [])
      .filter((name) => !details.before?.assignment?.[list].includes(name))
      .slice(0, trialLimits.maxPeople);
  switch (action) {
    case 'created':
      return { kind: 'asked', people: added('users'), roles: added('roles') };
    case 'assigned':
    case 'escalated':
      return { kind: action, people: added('users'), roles: added('roles'), cause: details.cause };
    case 'voted':
    case 'completed': {
      const onBehalfOf = actor.kind === 'user' ? actor.onBehalfOf : undefined;
      const text = details.decision ? (details.decision.label ?? String(details.decision.value)) : undefined;
      return { kind: 'answered', people, onBehalfOf, outcome: details.outcome, text };
    }
    case 'sent_back':
    case 'replied':
      return { kind: action, people, text: details.reason ?? details.text };
    case 'reminded':
      // Any other reminder comes with a notification.
      if (details.requester === undefined) return undefined;
      return { kind: 'notified', notices: ['reply_reminder'], people: [details.requester] };
    case 'attention_needed':
      return { kind: action, cause: details.cause ?? task.attention?.cause };
    case 'resumed':
    case 'expired':
      return { kind: action };
    case 'canceled':
      return { kind: 'closed' };
    default:
      return undefined;
  }
}
