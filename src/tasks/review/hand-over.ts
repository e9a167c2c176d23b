import { z } from 'zod';
import { withTimeout } from '../../core/async.ts';
import { BatonflowError, hasCode, quote } from '../../core/errors.ts';
import { check } from '../../core/validation.ts';
import { type Candidate, maxFound, maxSearched, searchSchema, toCandidate } from '../../people/api.ts';
import type { People } from '../../people/people.ts';
import { absenceAt, type Member, Roster } from '../../people/roster.ts';
import { actorFor } from '../rules/access.ts';
import { delegate } from '../rules/assignment.ts';
import { TaskChange } from '../rules/change.ts';
import { seatsOf } from '../rules/seats.ts';
import type { TaskState } from '../rules/state.ts';
import { readTaskFor, type TaskReader } from '../storage/read.ts';
import { requestReviews } from '../storage/reviews.ts';
import { type Assignment, isOpen, type PassedOver } from '../task.ts';
import { Deciders } from './deciders.ts';

// What the directory says of the people whom a caller hands a task to, or who is about to answer it. Ask before
// the command, and never from within one.

export interface CandidateQuery {
  for: 'delegate' | 'reassign';
  search?: string;
}

export const candidateQuerySchema = z.strictObject({
  for: z.enum(['delegate', 'reassign']),
  search: searchSchema.default(''),
});

/** After this long, a task is shown as its last review left it. */
const patienceMs = 1000;

type Reader = Pick<TaskReader, 'db' | 'caller'>;

function decidersOf(people: People, { db }: Reader, task: TaskState): Promise<Deciders> {
  return Deciders.of(new Roster(people, db, task.tenant), task);
}

/** Whether the caller meets the task's conditions at this moment. */
export async function isEligibleNow(people: People, reader: Reader, task: TaskState): Promise<boolean> {
  const person = await people.find(task.tenant, reader.caller.actor.userId as string);
  return (await decidersOf(people, reader, task)).isEligible(person);
}

export function withEligibility<Task extends TaskState>(
  task: Task,
  userId: string,
  isEligible: boolean,
): Task {
  if (task.ineligible.includes(userId) !== isEligible) return task;
  const others = task.ineligible.filter((each) => each !== userId);
  return { ...task, ineligible: isEligible ? others : [...others, userId].sort() };
}

/** For showing a task. If its last review was wrong about the caller, it asks for another, so that lists follow. */
export async function withCurrentEligibility<Task extends TaskState>(
  people: People,
  reader: Reader,
  task: Task,
): Promise<Task> {
  const { userId } = reader.caller.actor;
  if (task.eligibleIf.length === 0 || userId === undefined || !isOpen(task)) return task;
  if (seatsOf(reader.caller, task).length === 0) return task;
  const asked = isEligibleNow(people, reader, task).catch((error) => {
    if (!hasCode(error, 'directory_unavailable')) throw error;
    return undefined;
  });
  const isEligible = await withTimeout(patienceMs, asked, () => undefined);
  const current = isEligible === undefined ? task : withEligibility(task, userId, isEligible);
  if (isEligible && current !== task) await requestReviews(reader.db, [task]);
  return current;
}

/** Throws unless someone could answer after the delegation. Returns the delegate's roles, if there is a directory. */
export async function vetDelegate(
  people: People,
  reader: Reader,
  taskId: string,
  userId: string,
): Promise<readonly string[] | undefined> {
  const task = await readTaskFor(reader, taskId, 'delegate');
  const deciders = await decidersOf(people, reader, task);
  const member = await deciders.roster.find(userId);
  await requireDelegate(deciders, reader, task, userId, member);
  return people.hasDirectory ? member?.person.roles : undefined;
}

async function requireDelegate(
  deciders: Deciders,
  { caller }: Reader,
  task: TaskState,
  userId: string,
  member: Member | undefined,
): Promise<void> {
  const change = new TaskChange(task, actorFor(caller, task, 'delegate'));
  delegate(
    change,
    { userId, roles: deciders.roster.hasDirectory ? member?.person.roles : undefined },
    undefined,
  );
  const { why } = (await deciders.isEligible(member?.person))
    ? await deciders.answererFor(change.task, member)
    : ({ why: 'not_eligible' } as const);
  if (why) throw refusalFor('delegate', { userId, why }, member, task.now);
}

/** Throws if a named person may not answer the task, or no one at all could. `reassign` checks the rest. */
export async function vetAssignment(
  people: People,
  reader: Reader,
  taskId: string,
  assignment: Assignment,
): Promise<void> {
  const task = await readTaskFor(reader, taskId, 'reassign');
  const deciders = await decidersOf(people, reader, task);
  const refuse = async (unable: PassedOver): Promise<Error> =>
    refusalFor('assignee', unable, await deciders.roster.find(unable.userId), task.now);
  for (const userId of assignment.users) {
    const { why } = await deciders.answererIfAssigned(task, userId);
    if (why === 'not_eligible' || why === 'unknown') throw await refuse({ userId, why });
  }
  if (!people.hasDirectory && assignment.roles.length > 0) return;
  const { able, unable } = await deciders.survey(
    { ...task, assignment, delegations: [], claimedBy: null },
    1,
  );
  if (able.length > 0) return;
  const away = unable.find(({ why }) => why === 'away');
  if (away) throw await refuse(away);
  if (assignment.roles.length === 0) return;
  const roles = assignment.roles.map((role) => quote(role)).join(' or ');
  throw unable.some(({ why }) => why === 'not_eligible')
    ? new BatonflowError(
        'not_eligible',
        `No one with the role ${roles} meets the conditions for answering this task.`,
      )
    : new BatonflowError(
        'invalid_assignment',
        `No one with the role ${roles} may answer this task. Choose others.`,
      );
}

/** The people to whom the caller could hand the task. */
export async function listCandidates(
  people: People,
  reader: Reader,
  taskId: string,
  given: CandidateQuery,
): Promise<Candidate[]> {
  const query = check(candidateQuerySchema, given, 'invalid_argument', 'The query');
  const task = await readTaskFor(reader, taskId, query.for);
  const deciders = await decidersOf(people, reader, task);
  const canTake = async (member: Member): Promise<boolean> => {
    const { userId } = member.person;
    if (query.for === 'reassign') return !(await deciders.answererIfAssigned(task, userId)).why;
    try {
      await requireDelegate(deciders, reader, task, userId, member);
      return true;
    } catch (error) {
      if (!hasCode(error, 'invalid_assignment', 'not_eligible')) throw error;
      return false;
    }
  };
  const candidates: Candidate[] = [];
  for (const member of await deciders.roster.search(query.search, maxSearched))
    if (candidates.length < maxFound && (await canTake(member)))
      candidates.push(toCandidate(member.person, absenceAt(member, task.now)));
  return candidates;
}

function refusalFor(
  part: string,
  { userId, why }: PassedOver,
  member: Member | undefined,
  now: number,
): Error {
  const until = member && absenceAt(member, now)?.until.toISOString();
  const problems: Record<PassedOver['why'], string> = {
    unknown: 'may not answer tasks',
    excluded: 'may not answer this task',
    not_eligible: 'does not meet the conditions for answering this task, such as an approval limit',
    away: `is away until ${until}, with no substitute who can answer this task`,
  };
  const code = why === 'not_eligible' ? why : 'invalid_assignment';
  return new BatonflowError(code, `The ${part} ${quote(userId)} ${problems[why]}. Choose someone else.`);
}
