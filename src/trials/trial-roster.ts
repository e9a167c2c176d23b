import { personBehind } from '../core/identity.ts';
import type { Principal } from '../people/people.ts';
import { absenceAt, type Member, Roster } from '../people/roster.ts';
import type { NewNotification } from '../tasks/rules/change.ts';
import type { TaskState } from '../tasks/rules/state.ts';
import type { Assignment } from '../tasks/task.ts';
import { trialLimits } from './trial.ts';

/** The real directory and absences, at a trial's time. */
export class TrialRoster extends Roster {
  /** When the absences of the people who were looked up begin and end. */
  readonly absenceTimes = new Set<number>();

  override async find(userId: string): Promise<Member | undefined> {
    const member = await super.find(userId);
    this.#noteAbsences(member ? [member] : []);
    return member;
  }

  override async holdersOf(role: string): Promise<Member[]> {
    const members = await super.holdersOf(role);
    this.#noteAbsences(members);
    return members;
  }

  /** The person as a caller on this task. Without a directory, anyone may hold its roles. */
  async principalOn(task: TaskState, userId: string): Promise<Principal> {
    const person = (await this.find(userId))?.person;
    const covers = (await this.#membersOf(task.assignment)).flatMap((member) => {
      const absence = absenceAt(member, task.now);
      if (absence?.substitute !== userId) return [];
      const { userId: absent, roles } = member.person;
      return {
        userId: absent,
        roles,
        since: absence.from.getTime(),
        setBy: personBehind(absence.setBy) ?? null,
      };
    });
    const roles = this.hasDirectory ? (person?.roles ?? []) : task.assignment.roles;
    return { tenant: this.tenant, actor: { kind: 'user', userId }, roles, rights: [], covers };
  }

  /** The first of those whom a notification is for, with the substitutes of any who are away. */
  async reachedBy({ except, ...audience }: NewNotification, now: number): Promise<string[]> {
    const members = (await this.#membersOf(audience)).filter(({ person }) => !except.includes(person.userId));
    const reached = members.flatMap((each) =>
      [each.person.userId, absenceAt(each, now)?.substitute ?? []].flat(),
    );
    return [...new Set(reached)].filter((userId) => !except.includes(userId)).slice(0, trialLimits.maxPeople);
  }

  async #membersOf({ users, roles }: Assignment): Promise<Member[]> {
    const found = await Promise.all([
      ...users.map(async (userId) => (await this.find(userId)) ?? []),
      ...roles.map((role) => this.holdersOf(role)),
    ]);
    return found.flat();
  }

  #noteAbsences(members: readonly Member[]): void {
    for (const { absences } of members)
      for (const { from, until } of absences) this.absenceTimes.add(from.getTime()).add(until.getTime());
  }
}
