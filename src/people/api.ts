import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { BatonflowError, quote } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { limits } from '../core/limits.ts';
import { type Deadline, requirePlausibleDeadline, resolveDeadline } from '../core/time.ts';
import { check, idSchema } from '../core/validation.ts';
import { changeTopics } from '../database/change-hints.ts';
import { readClock } from '../database/clock.ts';
import type { Database } from '../database/database.ts';
import type { Tx } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { checkWrite, type WriteOptions, writeFields } from '../database/write-options.ts';
import { type Absence, changeAbsences, readAbsences } from './absences.ts';
import { type KnownPerson, mayAnswer, type People } from './people.ts';

/** What colleagues may know of a person. */
export type Colleague = Pick<KnownPerson, 'userId' | 'name' | 'title'>;

export interface AbsenceRequest {
  substitute: string;
  /** Now unless set. */
  from?: Deadline;
  until: Deadline;
}

export interface SavedAbsence extends Absence {
  /** Set if the substitute is away for some of that time too. They are not replaced by their own substitute. */
  substituteAway?: { from: Date; until: Date }[];
}

/** Someone to whom work can be handed. */
export interface Candidate extends Colleague {
  /** Set if they are away, for a substitute during some of the time. */
  away?: { from: Date; until: Date; substitute: string };
}

/** Leaves out the person's own id, and anyone who is away for the whole period. */
export interface SubstituteQuery extends Partial<Omit<AbsenceRequest, 'substitute'>> {
  search?: string;
}

/** The caller unless set. Naming someone else needs the right `tasks:admin`. */
interface AbsenceTarget {
  userId?: string;
}

/** The tenant's people. Lookups return nothing without a directory. */
export interface PeopleApi {
  /** Leaves out the ids that the directory does not know. */
  find(userIds: readonly string[]): Promise<Colleague[]>;
  search(text: string): Promise<Colleague[]>;
  holdersOf(role: string): Promise<Colleague[]>;
  /** The one in progress, or else the next. */
  getAbsence(options?: AbsenceTarget): Promise<Absence | null>;
  /** Those in progress or in the future, the earliest first. */
  listAbsences(options?: AbsenceTarget): Promise<Absence[]>;
  /** While it lasts, the substitute may act on tasks in the person's place. It must not overlap another. */
  addAbsence(absence: AbsenceRequest, options?: AbsenceTarget & WriteOptions): Promise<SavedAbsence>;
  removeAbsence(absenceId: string, options?: AbsenceTarget & WriteOptions): Promise<void>;
  /** Replaces all of the person's absences. */
  setAbsence(absence: AbsenceRequest, options?: AbsenceTarget & WriteOptions): Promise<SavedAbsence>;
  /** Who could stand in for the person. */
  substitutes(query?: SubstituteQuery, options?: AbsenceTarget): Promise<Candidate[]>;
  /** Removes all of the person's absences. */
  clearAbsence(options?: AbsenceTarget & WriteOptions): Promise<void>;
}

export const maxFound = 20;
/** How many people a picker's search asks the directory for, since some will be left out. */
export const maxSearched = 200;
const maxAbsences = 50;
export const searchSchema = z.string().trim().max(limits.maxIdLength);
const targetFields = { userId: idSchema.optional() };
const writeSchema = z.strictObject({ ...targetFields, ...writeFields });
const absenceSchema = z.strictObject({
  substitute: idSchema,
  from: z.custom<Deadline>().optional(),
  until: z.custom<Deadline>((given) => given !== undefined, 'is required'),
});
const substituteQuerySchema = z.strictObject({
  search: searchSchema.default(''),
  from: z.custom<Deadline>().optional(),
  until: z.custom<Deadline>().optional(),
});

export function createPeopleApi(
  { database, people, wakeups }: { database: Database; people: People; wakeups: Wakeups },
  caller: Caller,
): PeopleApi {
  const { tenant, actor } = caller;
  const write = (
    tx: Tx | undefined,
    userId: string,
    change: (current: Absence[]) => Absence[],
  ): Promise<void> =>
    database.write(tx, async (own) => {
      await changeAbsences(own, { tenant, userId }, change);
      own.afterCommit(() => {
        wakeups.announce(changeTopics.everyone(tenant));
        wakeups.announce('reviews-due');
      });
    });
  const targetOf = (options: unknown): string =>
    targetUserId(
      caller,
      check(z.strictObject(targetFields), options, 'invalid_argument', 'The options object'),
    );
  const listAbsences = async (options: AbsenceTarget = {}): Promise<Absence[]> =>
    readAbsences(database.reader(), tenant, [targetOf(options)]);

  async function save(
    given: AbsenceRequest,
    { tx, ...target }: AbsenceTarget & WriteOptions,
    combine: (current: Absence[], added: Absence) => Absence[],
  ): Promise<SavedAbsence> {
    const userId = targetUserId(caller, target);
    const { substitute, ...times } = check(absenceSchema, given, 'invalid_argument', 'The absence');
    if (substitute === userId)
      throw new BatonflowError('invalid_assignment', 'No one is their own substitute.');
    const db = database.reader(tx);
    const period = periodOf(times, await readClock(db));
    const absence = { absenceId: randomUUID(), userId, substitute, ...period, setBy: actor };
    await people.requireKnown(tenant, [userId, substitute]);
    if ((await people.find(tenant, substitute))?.canAnswer === false)
      throw new BatonflowError(
        'invalid_assignment',
        `The substitute ${quote(substitute)} may not answer tasks. Choose someone else.`,
      );
    const substituteAway = (await readAbsences(db, tenant, [substitute]))
      .filter((other) => overlap(other, period))
      .map(({ from, until }) => ({ from, until }));
    await write(tx, userId, (current) => combine(current, absence));
    return substituteAway.length > 0 ? { ...absence, substituteAway } : absence;
  }

  return {
    async find(given) {
      const userIds = check(z.array(idSchema).max(limits.maxPageSize), given, 'invalid_argument', 'The list');
      const found = await Promise.all([...new Set(userIds)].map((userId) => people.find(tenant, userId)));
      return found.filter((person) => !!person).map(toColleague);
    },
    async search(given) {
      const text = check(searchSchema, given, 'invalid_argument', 'The search');
      return (await people.search(tenant, text, maxFound)).map(toColleague);
    },
    async holdersOf(given) {
      const role = check(idSchema, given, 'invalid_argument', 'The role');
      return (await people.holdersOf(tenant, role)).map(toColleague);
    },
    getAbsence: async (options) => (await listAbsences(options))[0] ?? null,
    listAbsences,
    addAbsence: async (given, options) =>
      save(given, checkWrite(database, 'people.addAbsence', writeSchema, options), withAdded),
    setAbsence: async (given, options) =>
      save(given, checkWrite(database, 'people.setAbsence', writeSchema, options), (_, added) => [added]),
    async removeAbsence(given, options) {
      const { tx, ...target } = checkWrite(database, 'people.removeAbsence', writeSchema, options);
      const absenceId = check(idSchema, given, 'invalid_argument', "The absence's id").toLowerCase();
      await write(tx, targetUserId(caller, target), (current) => {
        const left = current.filter((absence) => absence.absenceId !== absenceId);
        if (left.length < current.length) return left;
        throw new BatonflowError(
          'absence_not_found',
          `There is no absence ${quote(given)}. It may have ended, or been removed.`,
        );
      });
    },
    async clearAbsence(options) {
      const { tx, ...target } = checkWrite(database, 'people.clearAbsence', writeSchema, options);
      await write(tx, targetUserId(caller, target), () => []);
    },
    async substitutes(query = {}, options = {}) {
      const userId = targetOf(options);
      const { search, from, until } = check(substituteQuerySchema, query, 'invalid_argument', 'The query');
      const db = database.reader();
      const period = until === undefined ? undefined : periodOf({ from, until }, await readClock(db));
      const found = (await people.search(tenant, search, maxSearched)).filter(
        (person) => person.userId !== userId && mayAnswer(person),
      );
      const absences = await readAbsences(
        db,
        tenant,
        found.map((person) => person.userId),
      );
      const candidates = found.flatMap((person) => {
        const away = absences.find(
          (each) => each.userId === person.userId && (!period || overlap(each, period)),
        );
        const isAwayThroughout = away && period && away.from <= period.from && away.until >= period.until;
        return isAwayThroughout ? [] : toCandidate(person, away);
      });
      return candidates.slice(0, maxFound);
    },
  };
}

type Period = Pick<Absence, 'from' | 'until'>;

function periodOf(request: Omit<AbsenceRequest, 'substitute'>, now: number): Period {
  requirePlausibleDeadline(request.from ?? 0, "The absence's start");
  requirePlausibleDeadline(request.until, "The absence's end");
  const from = Math.max(now, resolveDeadline(request.from ?? 0, now, "The absence's start"));
  const until = resolveDeadline(request.until, now, "The absence's end");
  if (until <= from)
    throw new BatonflowError('invalid_argument', "The absence's end must lie ahead, and after its start.");
  return { from: new Date(from), until: new Date(until) };
}

function overlap(a: Period, b: Period): boolean {
  return a.from < b.until && b.from < a.until;
}

function withAdded(current: Absence[], added: Absence): Absence[] {
  const other = current.find((absence) => overlap(absence, added));
  if (other)
    throw new BatonflowError(
      'absence_overlaps',
      `This overlaps the absence from ${other.from.toISOString()} until ${other.until.toISOString()}. ` +
        'Choose other dates, or remove that one first.',
    );
  if (current.length >= maxAbsences)
    throw new BatonflowError(
      'invalid_argument',
      `A person can plan ${maxAbsences} absences. Remove one first.`,
    );
  return [...current, added];
}

function targetUserId({ actor, rights }: Caller, { userId = actor.userId }: AbsenceTarget): string {
  if (userId === undefined) throw new BatonflowError('invalid_argument', 'Say whose absence, with userId.');
  if (userId === actor.userId || rights.includes('tasks:admin')) return userId;
  throw new BatonflowError('forbidden', "Someone else's absence needs the right tasks:admin.");
}

function toColleague({ userId, name, title }: KnownPerson): Colleague {
  return { userId, name, title };
}

export function toCandidate(person: KnownPerson, absence: Absence | undefined): Candidate {
  if (!absence) return toColleague(person);
  const { from, until, substitute } = absence;
  return { ...toColleague(person), away: { from, until, substitute } };
}
