import { changeTopics } from '../../database/change-hints.ts';
import { type Sql, sql, type Transaction } from '../../database/sql.ts';
import type { Topic, Wakeups } from '../../database/wakeups.ts';
import type { TaskState } from '../rules/state.ts';

/** Everyone who might see a task, apart from administrators and substitutes. It may name too many, but not too few. */
export interface Audience {
  tenant: string;
  users: (string | null)[];
  roles: readonly string[];
  requester: string | null;
}

/** Beyond this many, one hint to everyone is cheaper than one for each. */
const maxNames = 200;

export function audienceOf(task: TaskState): Audience {
  const { tenant, assignment, delegations, watchers, voters, handedOnBy, claimedBy } = task;
  const delegates = delegations.map(({ to }) => to);
  const users = [...assignment.users, ...delegates, ...watchers, ...voters, ...handedOnBy, claimedBy];
  return { tenant, users, roles: assignment.roles, requester: task.createdBy };
}

/** Selects the `Audience` of a task `t`. */
export const audienceColumn: Sql = sql`json_build_object('tenant', t.tenant, 'roles', t.assigned_roles, 'requester', t.created_by,
  'users', t.assigned_users || t.delegates || t.watchers || t.voters || t.handed_on_by || t.claimed_by)`;

export function topicsOf({ tenant, users, roles, requester }: Audience): Topic[] {
  if (users.length + roles.length > maxNames) return [changeTopics.everyone(tenant)];
  const topics = [changeTopics.anyTask(tenant)];
  for (const userId of users) if (userId !== null) topics.push(changeTopics.person(tenant, userId));
  for (const role of roles) topics.push(changeTopics.role(tenant, role));
  if (requester !== null) topics.push(changeTopics.requester(tenant, requester));
  return topics;
}

/** Wakes their live streams once `tx` has committed. */
export function announceTo(tx: Transaction, wakeups: Wakeups, audiences: readonly Audience[]): void {
  const topics = new Set<Topic>();
  for (const audience of audiences) for (const topic of topicsOf(audience)) topics.add(topic);
  tx.afterCommit(() => {
    for (const topic of topics) wakeups.announce(topic);
  });
}
