import { type Caller, personBehind } from '../../core/identity.ts';
import { paced } from '../../core/pacer.ts';
import { decode, type Encoded } from '../../database/codec.ts';
import { type KnownPerson, mayAnswer, type Principal } from '../../people/people.ts';
import { absenceAt, type Member, type Roster } from '../../people/roster.ts';
import { refusalOf } from '../rules/access.ts';
import { eligibilityTest } from '../rules/eligibility.ts';
import { seatsOf } from '../rules/seats.ts';
import type { TaskState } from '../rules/state.ts';
import { readTask } from '../storage/read.ts';
import type { PassedOver } from '../task.ts';

/** Who would answer for a person, which is their substitute while they are away, or else why no one would. */
export type Answerer = { by: string; seats: string[]; why?: undefined } | { why: PassedOver['why'] };

export interface Survey {
  /** Who is present and can vote, each from another seat. For a task with no conditions it stops at enough. */
  able: string[];
  /** The people on the task for whom no one can answer. */
  unable: PassedOver[];
  /** Including substitutes. */
  ineligible: string[];
  emptyRoles: string[];
}

export interface Climb {
  manager?: string;
  passedOver: PassedOver[];
}

/** Further people who are not eligible still find the task in their lists, and learn of it when they open it. */
const maxIneligible = 1000;
const maxLevels = 20;

/** Puts the directory's people to the access function, in order to learn who can answer one task. */
export class Deciders {
  readonly roster: Roster;
  readonly #test: (person: KnownPerson) => boolean;
  readonly #hasConditions: boolean;
  readonly #eligibility = new Map<string, boolean>();

  constructor(roster: Roster, { eligibleIf, now }: TaskState, contextData: Record<string, unknown>) {
    this.roster = roster;
    this.#hasConditions = eligibleIf.length > 0;
    this.#test = eligibilityTest(eligibleIf, contextData, now);
  }

  /** Reads the task's context only if its conditions need it. */
  static async of(roster: Roster, task: TaskState): Promise<Deciders> {
    const { db } = roster;
    const stored =
      task.eligibleIf.length > 0 && (await readTask(db, task.tenant, task.taskId))?.storedContext;
    return new Deciders(roster, task, stored ? decode(db.vault.decrypt<Encoded>(stored)) : {});
  }

  async isEligible(person: KnownPerson | undefined): Promise<boolean> {
    if (!this.#hasConditions) return true;
    const { db, tenant, hasDirectory } = this.roster;
    if (!person || !hasDirectory) return false;
    const isEligible =
      this.#eligibility.get(person.userId) ?? (await paced(db.fallbacks, tenant, () => this.#test(person)));
    this.#eligibility.set(person.userId, isEligible);
    return isEligible;
  }

  /** As if no one had claimed the task. */
  async answererFor(task: TaskState, member: Member | undefined): Promise<Answerer> {
    if (!member || !mayAnswer(member.person)) return { why: 'unknown' };
    const { person } = member;
    const own = await this.#inPerson(task, person, []);
    const absence = absenceAt(member, task.now);
    // Someone who takes a task while they are away is evidently there for it.
    const hasTaken =
      task.claimedBy === person.userId && (task.claimedAt ?? 0) > (absence?.from.getTime() ?? 0);
    if (!absence || (hasTaken && !task.delegations.some(({ to }) => to === person.userId))) return own;
    const substitute = await this.roster.find(absence.substitute);
    if (substitute && mayAnswer(substitute.person) && !absenceAt(substitute, task.now)) {
      const setBy = personBehind(absence.setBy) ?? null;
      const cover = { userId: person.userId, roles: person.roles, since: absence.from.getTime(), setBy };
      const covered = await this.#inPerson(task, substitute.person, [cover]);
      if (!covered.why) return covered;
    }
    return own.why ? own : { why: 'away' };
  }

  /** What would become of the task if this person were its only assignee. A substitute's own seat does not count then. */
  async answererIfAssigned(task: TaskState, userId: string): Promise<Answerer> {
    const member = await this.roster.find(userId);
    const alone = { ...task, assignment: { roles: [], users: [userId] }, delegations: [] };
    const answerer = await this.answererFor(alone, member);
    if (answerer.why || answerer.by === userId) return answerer;
    // No one gets, through their substitute, what they could not decide themselves.
    const own = await this.#inPerson(alone, (member as Member).person, []);
    return own.why ? own : answerer;
  }

  async survey(task: TaskState, enough: number = task.quorum - task.approvals): Promise<Survey> {
    const { assignment, delegations } = task;
    const [able, taken] = [new Set<string>(), new Set<string>()];
    const [unable, emptyRoles, seen]: [PassedOver[], string[], Set<string>] = [[], [], new Set()];
    const isEnough = (): boolean =>
      able.size >= enough && (!this.#hasConditions || seen.size >= maxIneligible);
    const visit = async (userId: string, member: Member | undefined): Promise<void> => {
      if (seen.has(userId)) return;
      seen.add(userId);
      const answerer = await this.answererFor(task, member);
      if (answerer.why) return void unable.push({ userId, why: answerer.why });
      const seat = answerer.seats.find((owner) => !taken.has(owner));
      if (seat === undefined || able.has(answerer.by)) return;
      able.add(answerer.by);
      taken.add(seat);
    };
    for (const userId of [...delegations.map(({ to }) => to), ...assignment.users])
      if (!isEnough()) await visit(userId, await this.roster.find(userId));
    for (const role of assignment.roles) {
      if (isEnough()) break;
      const holders = await this.roster.holdersOf(role);
      if (holders.length === 0) emptyRoles.push(role);
      for (const holder of holders) {
        if (isEnough()) break;
        await visit(holder.person.userId, holder);
      }
    }
    const ineligible = [...this.#eligibility].flatMap(([userId, isEligible]) => (isEligible ? [] : userId));
    return { able: [...able], unable, ineligible: ineligible.slice(0, maxIneligible).sort(), emptyRoles };
  }

  /** Finds the first manager above a person for whom someone can answer. It goes past those in `skipped` silently. */
  async climb(task: TaskState, from: string, skipped: readonly string[] = []): Promise<Climb> {
    const passedOver: PassedOver[] = [];
    const seen = new Set([from]);
    for (let below = from; seen.size <= maxLevels; ) {
      const manager = (await this.roster.find(below))?.person.manager;
      if (manager === undefined || seen.has(manager)) break;
      seen.add(manager);
      below = manager;
      if (skipped.includes(manager)) continue;
      const { why } = await this.answererIfAssigned(task, manager);
      if (!why) return { manager, passedOver };
      passedOver.push({ userId: manager, why });
    }
    return { passedOver };
  }

  async #inPerson(task: TaskState, person: KnownPerson, covers: Principal['covers']): Promise<Answerer> {
    const { userId } = person;
    // Without a directory, anyone may hold the task's roles.
    const roles = this.roster.hasDirectory ? person.roles : task.assignment.roles;
    const caller: Caller = { tenant: task.tenant, actor: { kind: 'user', userId }, roles, rights: [] };
    const principal = { ...caller, covers };
    const free: TaskState = { ...task, status: 'pending', claimedBy: null, claimedFor: null, ineligible: [] };
    if (refusalOf(principal, free, 'complete')) return { why: 'excluded' };
    if (!(await this.isEligible(person))) return { why: 'not_eligible' };
    return { by: userId, seats: seatsOf(principal, free).map(({ owner }) => owner) };
  }
}
