import { join, type Sql, sql } from '../../database/sql.ts';
import type { Principal } from '../../people/people.ts';
import { isAdmin } from './access.ts';

// The rules of access.ts and seats.ts, as conditions on a task `t`. A property test checks that the two agree.
// A new way for a task to concern someone also needs a key in listing/search.ts, which that test covers too.

/** Written literally, so that the partial index of open tasks applies. */
export const isOpenTask: Sql = sql`t.status in ('pending', 'claimed')`;

/** Whether the task closed so long ago that its unsent drafts and files can be deleted. */
export const isLongClosed: Sql = sql`(t.status not in ('pending', 'claimed')
  and t.updated_at <= batonflow.now_v2() - interval '14 days')`;

/** The SQL version of `claimantsOf`. */
export const claimants: Sql = sql`array_remove(
  array[t.claimed_by, coalesce(t.delegates[array_position(t.delegators, t.claimed_for)], t.claimed_for)], null)`;

export interface PersonSql {
  userId: Sql;
  roles: Sql;
}

/** With `columns`, a condition serves a batch of callers who differ only in their ids and roles. */
export type SqlCaller = Principal & { columns?: PersonSql };

export function callerSql({ actor, roles, columns }: SqlCaller): PersonSql {
  return columns ?? { userId: sql`${actor.userId}::text`, roles: sql`${roles}::text[]` };
}

/** Whether `condition` holds for someone whom the caller covers for. `c.since` is when that began. */
export function forSomeCover({ covers }: Principal, condition: (cover: PersonSql) => Sql): Sql {
  if (covers.length === 0) return sql`false`;
  const rows = covers.map(({ userId, roles, since, setBy }) => ({
    user_id: userId,
    roles,
    since: new Date(since),
    set_by: setBy,
  }));
  return sql`exists (
    select from json_to_recordset(${JSON.stringify(rows)}::json) as c(user_id text, roles text[], since timestamptz, set_by text)
     where ${condition({ userId: sql`c.user_id`, roles: sql`c.roles` })})`;
}

function forSomeCoverOnTask(caller: Principal, condition: (cover: PersonSql) => Sql): Sql {
  const rolesCount = sql`t.quorum = 1 or ${isAssigned(callerSql(caller))}`;
  return forSomeCover(caller, ({ userId, roles }) => {
    const cover = { userId, roles: sql`(case when ${rolesCount} then ${roles} else '{}' end)` };
    return sql`t.delegable and not t.excluded_users && array[c.user_id, c.set_by] and ${condition(cover)}`;
  });
}

export function visibleTo(caller: Principal): Sql {
  if (isAdmin(caller)) return sql`true`;
  return caller.actor.userId === undefined ? sql`false` : concerns(caller);
}

/** What the caller would see without the right to see everything. */
export function concerns(caller: Principal): Sql {
  const self = callerSql(caller);
  const covered = forSomeCoverOnTask(
    caller,
    (cover) => sql`${isOnIt(cover)} and (${isOpenTask} or t.updated_at >= c.since)`,
  );
  const reasons = [
    isOnIt(self),
    sql`t.claimed_by = ${self.userId}`,
    hasHandedOn(self),
    hasVoted(self),
    covered,
  ];
  return sql`(${self.userId} = any(t.watchers)
    or (${self.userId} <> all(t.excluded_users) and (${join(reasons, ' or ')}) is true))`;
}

/** Whether the caller may answer an open task from their own seat, or one that was delegated to them. */
export function answersInPerson(caller: Principal): Sql {
  const self = callerSql(caller);
  return sql`(${hasSeat(self)} and ${isEligible(self)} and (t.status = 'pending' or ${self.userId} = any(${claimants})))`;
}

/** Whether the caller may answer an open task for someone who is away. */
export function answersAsSubstitute(caller: Principal): Sql {
  const self = callerSql(caller);
  const covered = forSomeCoverOnTask(
    caller,
    (cover) =>
      sql`${hasSeat(cover)} and (t.status = 'pending' or t.claimed_by = ${self.userId} or ${cover.userId} = any(${claimants}))`,
  );
  return sql`(${covered} and not ${cannotVote(self)} and ${isEligible(self)})`;
}

export function hasVoted({ userId }: PersonSql): Sql {
  return sql`${userId} = any(t.voters)`;
}

/** Whether the caller has passed the task on to a delegate, or their seat was passed on for them. */
export function isDelegatedBy(caller: Principal): Sql {
  const self = callerSql(caller);
  return sql`(${self.userId} = any(t.delegators) or (${hasHandedOn(self)} and cardinality(t.delegates) > 0))`;
}

function hasHandedOn({ userId }: PersonSql): Sql {
  return sql`${userId} = any(t.handed_on_by)`;
}

function isEligible({ userId }: PersonSql): Sql {
  return sql`${userId} <> all(t.ineligible_users)`;
}

function hasSeat(person: PersonSql): Sql {
  const { userId } = person;
  const hasDelegated = sql`${userId} = any(t.delegators) and ${isSeatDelegable(userId)}`;
  const isDelegate = sql`${userId} = any(t.delegates) and exists (
    select from unnest(t.delegators, t.delegates) as loan(owner, holder)
     where loan.holder = ${userId} and ${isSeatDelegable(sql`loan.owner`)})`;
  return sql`(not ${cannotVote(person)} and ((${isAssigned(person)} and not (${hasDelegated})) or (${isDelegate})))`;
}

function isSeatDelegable(owner: Sql): Sql {
  return sql`(t.delegable and (t.quorum = 1 or ${owner} = any(t.assigned_users)))`;
}

function isAssigned({ userId, roles }: PersonSql): Sql {
  return sql`(${userId} = any(t.assigned_users) or t.assigned_roles && ${roles})`;
}

function isOnIt(person: PersonSql): Sql {
  return sql`(${isAssigned(person)} or ${person.userId} = any(t.delegates))`;
}

function cannotVote(person: PersonSql): Sql {
  return sql`(${person.userId} = any(t.excluded_users) or ${hasVoted(person)})`;
}
