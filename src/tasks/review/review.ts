import { mayAnswer } from '../../people/people.ts';
import { absenceAt } from '../../people/roster.ts';
import {
  assignmentKinds,
  clearAttention,
  endDelegations,
  isHighPriority,
  releaseClaim,
} from '../rules/assignment.ts';
import type { TaskChange } from '../rules/change.ts';
import { escalate } from '../rules/deadlines.ts';
import { claimantsOf, isAssigned, seatDelegationsOf } from '../rules/seats.ts';
import { type EscalationAlarm, isPastExpiry, pauseOf, type TaskState } from '../rules/state.ts';
import { type Attention, type AttentionCause, isOpen, type PassedOver } from '../task.ts';
import type { Deciders, Survey } from './deciders.ts';

// A review brings a task in line with the directory and the absences. It only builds up a change, so that a directory
// which fails halfway leaves nothing done, and a preview can take the same steps.

/** Of an escalation to the assignees' managers. */
const maxClimbs = 25;
const maxPassedOver = 25;
const maxNamed = 5;
/** A shorter outage of the directory is not worth anyone's attention. */
const maxOutageMs = 3 * 60_000;

export interface Review {
  /** Whether there is anything to write. */
  isChanged: boolean;
  passedOver: PassedOver[];
}

type Problem = Pick<Attention, 'cause' | 'reason'>;

export async function reviewTask(change: TaskChange, deciders: Deciders): Promise<Review> {
  const before = change.task;
  change.needsReview = false;
  if (!isOpen(before) || isPastExpiry(before, before.now)) return { isChanged: false, passedOver: [] };
  await takeBackStranded(change, deciders);
  let passedOver: PassedOver[] = [];
  const findManager = async (): Promise<boolean> => {
    const { createdBy, assignment, routing } = change.task;
    const climb = createdBy === null ? { passedOver: [] } : await deciders.climb(change.task, createdBy);
    passedOver = climb.passedOver;
    if (!climb.manager || (routing.manager === 'found' && assignment.users.includes(climb.manager)))
      return false;
    const after = {
      assignment: { ...assignment, users: [...new Set([...assignment.users, climb.manager])] },
    };
    const details = { before: { assignment }, after, passedOver };
    change.record('assigned', { ...after, routing: { ...routing, manager: 'found' } }, details);
    return true;
  };
  if (before.routing.manager === 'wanted') await findManager();
  for (const alarm of before.routing.escalations ?? []) {
    const { to, ...why } = await resolveEscalation(change.task, alarm, deciders);
    escalate(change, { ...alarm, to }, why);
  }
  change.task = { ...change.task, routing: { ...change.task.routing, escalations: undefined } };

  let survey: Survey;
  let problem: Problem | undefined;
  for (;;) {
    survey = await deciders.survey(change.task);
    const isOpenEnded = !deciders.roster.hasDirectory && change.task.assignment.roles.length > 0;
    if (survey.able.length > 0 || isOpenEnded) {
      problem = isOpenEnded ? undefined : shortfallOf(change.task, survey);
      break;
    }
    if (change.task.routing.manager === 'found' && (await findManager())) continue;
    problem = problemOf(change.task, survey, passedOver);
    // Escalations pause while the task is with its requester.
    if (pauseOf(change.task) || !(await escalateEarly(change, deciders, problem))) break;
  }
  change.task = { ...change.task, ineligible: survey.ineligible };
  if (!problem || !pauseOf(change.task)) setAttention(change, problem);
  notify(change, before, survey.able.length > 0);
  const stateOf = ({ ineligible, routing, attention }: TaskState): string =>
    JSON.stringify([ineligible, routing.manager, routing.unannounced, attention]);
  const isChanged = change.entries.length > 0 || stateOf(change.task) !== stateOf(before);
  return { isChanged, passedOver };
}

/** In place of a review that the directory has failed. It tells of a task that no one has, and changes nothing else. */
export function noteOutage(change: TaskChange): void {
  const { task } = change;
  const { assignment, routing, attention, createdAt, now } = task;
  change.needsReview = false;
  if (!isOpen(task) || isPastExpiry(task, now)) return;
  const isUnassigned =
    routing.manager === 'wanted' && assignment.users.length + assignment.roles.length === 0;
  if (!isUnassigned && attention?.cause === 'directory_unavailable') clearAttention(change);
  if (isUnassigned && !attention && now - createdAt >= maxOutageMs)
    setAttention(change, {
      cause: 'directory_unavailable',
      reason: "The directory does not answer, so the requester's manager cannot be found.",
    });
}

/** Ends the claim and the delegations that keep the task with someone who can no longer answer it. */
async function takeBackStranded(change: TaskChange, deciders: Deciders): Promise<void> {
  const { roster } = deciders;
  const canAct = async (userId: string): Promise<boolean> =>
    !(await deciders.answererFor(change.task, await roster.find(userId))).why;
  const [holder, absent] = change.task.status === 'claimed' ? claimantsOf(change.task) : [];
  if (absent !== undefined) {
    const member = await roster.find(absent);
    if (!member || absenceAt(member, change.task.now)?.substitute !== holder)
      releaseClaim(change, 'The absence has ended.');
  }
  for (const delegation of seatDelegationsOf(change.task)) {
    const owner = (await roster.find(delegation.from))?.person;
    const isOwnerOn = !roster.hasDirectory || (mayAnswer(owner) && isAssigned(owner, change.task));
    if (isOwnerOn && (await canAct(delegation.to))) continue;
    const reason = isOwnerOn
      ? 'The delegate can no longer answer.'
      : 'Whoever delegated it can no longer answer.';
    if (change.task.claimedFor === delegation.from) releaseClaim(change, reason);
    endDelegations(change, [delegation], reason);
  }
  if (holder !== undefined && change.task.status === 'claimed' && !(await canAct(absent ?? holder)))
    releaseClaim(change, 'Its holder can no longer answer.');
}

/** Puts the managers in place of `assigneeManager`, and leaves out the named people who are not eligible. */
async function resolveEscalation(
  task: TaskState,
  { to }: EscalationAlarm,
  deciders: Deciders,
): Promise<{ to: EscalationAlarm['to']; passedOver?: PassedOver[]; reason?: string }> {
  const users = new Set<string>();
  const passedOver = new Map<string, PassedOver>();
  for (const userId of to.users) {
    const isEligible = await deciders.isEligible((await deciders.roster.find(userId))?.person);
    if (isEligible) users.add(userId);
    else passedOver.set(userId, { userId, why: 'not_eligible' });
  }
  for (const assignee of to.assigneeManager ? await assigneesOf(task, deciders) : []) {
    const climb = await deciders.climb(task, assignee, task.assignment.users);
    if (climb.manager) users.add(climb.manager);
    for (const each of climb.passedOver) passedOver.set(each.userId, each);
  }
  const isInVain = users.size + to.roles.length === 0 && (to.assigneeManager || to.users.length > 0);
  return {
    to: { roles: to.roles, users: [...users] },
    ...(passedOver.size > 0 && { passedOver: [...passedOver.values()].slice(0, maxPassedOver) }),
    ...(isInVain && { reason: 'No one was found who could answer.' }),
  };
}

/** Whose answer is awaited: that of the holder's seat, or else of everyone on the task who may still vote. */
async function assigneesOf(task: TaskState, { roster }: Deciders): Promise<string[]> {
  if (task.claimedBy !== null) return [task.claimedFor ?? task.claimedBy];
  const userIds = new Set(task.assignment.users);
  for (const role of task.assignment.roles)
    for (const { person } of await roster.holdersOf(role)) userIds.add(person.userId);
  const awaited = [...userIds].filter((userId) => !task.voters.includes(userId));
  const included = awaited.filter((userId) => !task.excluded.includes(userId));
  return (included.length > 0 ? included : awaited).slice(0, maxClimbs);
}

/** Brings forward the next escalation that adds anyone. False if there is none. */
async function escalateEarly(change: TaskChange, deciders: Deciders, problem: Problem): Promise<boolean> {
  const { task } = change;
  const upcoming = task.alarms
    .filter((alarm): alarm is EscalationAlarm => alarm.kind === 'escalation' && !isPastExpiry(task, alarm.at))
    .sort((a, b) => a.at - b.at);
  for (const alarm of upcoming) {
    const { to, ...why } = await resolveEscalation(task, alarm, deciders);
    const adds = (list: 'roles' | 'users'): boolean =>
      to[list].some((name) => !task.assignment[list].includes(name));
    if (!adds('roles') && !adds('users')) continue;
    change.task = { ...task, alarms: task.alarms.filter((each) => each !== alarm) };
    escalate(change, { ...alarm, to }, { ...why, ...problem });
    return true;
  }
  return false;
}

/** For a task on which someone can still vote. Those who are away will return, and an escalation may bring others. */
function shortfallOf(task: TaskState, { able, unable }: Survey): Problem | undefined {
  const needed = task.quorum - task.approvals;
  const possible = able.length + unable.filter(({ why }) => why === 'away').length;
  const mayGrow = task.alarms.some(
    (alarm) =>
      alarm.kind === 'escalation' &&
      !isPastExpiry(task, alarm.at) &&
      (alarm.to.assigneeManager || alarm.to.roles.length + alarm.to.users.length > 0),
  );
  if (possible >= needed || mayGrow || task.routing.manager === 'found') return undefined;
  return outOfReach(needed, possible);
}

/** For a task on which no one can vote. */
function problemOf(task: TaskState, { unable, emptyRoles }: Survey, passedOver: PassedOver[]): Problem {
  const named = (why: PassedOver['why'], among = [...unable, ...passedOver]): string =>
    listOf(among.filter((each) => each.why === why).map(({ userId }) => userId));
  const [away, unknown, ineligible] = [named('away'), named('unknown', unable), named('not_eligible')];
  const problems: [AttentionCause, unknown, string][] = [
    ['everyone_away', away, `Everyone who could answer is away, with no substitute who can: ${away}.`],
    [
      'unknown_person',
      unknown,
      `These people are not in the directory, or may not answer tasks: ${unknown}.`,
    ],
    ['empty_role', emptyRoles.length, `No one has the role ${listOf(emptyRoles)}.`],
    [
      'no_one_eligible',
      ineligible,
      `No one is eligible. These people do not meet the task's conditions: ${ineligible}.`,
    ],
    ['quorum_out_of_reach', task.voters.length, outOfReach(task.quorum - task.approvals, 0).reason],
    ['no_manager', task.routing.manager, whyNoManager(task, passedOver)],
  ];
  const [cause, , reason] = problems.find(([, applies]) => applies) ?? [
    'everyone_excluded',
    true,
    'Everyone who has the task is excluded from deciding it.',
  ];
  return { cause, reason };
}

function whyNoManager({ createdBy }: TaskState, passedOver: PassedOver[]): string {
  if (createdBy === null) return 'No person started this request, so there is no manager to ask.';
  const who = JSON.stringify(createdBy);
  if (passedOver.length === 0) return `The directory names no manager for ${who}.`;
  return `The managers above ${who} are excluded, or not in the directory: ${listOf(passedOver.map(({ userId }) => userId))}.`;
}

function outOfReach(needed: number, possible: number): Problem {
  return { cause: 'quorum_out_of_reach', reason: `It needs ${needed} more to approve, and ${possible} can.` };
}

function listOf(names: readonly string[]): string {
  const distinct = [...new Set(names)];
  const shown = distinct.slice(0, maxNamed).map((name) => JSON.stringify(name));
  return [...shown, ...(distinct.length > maxNamed ? ['and others'] : [])].join(', ');
}

function setAttention(change: TaskChange, problem: Problem | undefined): void {
  const { attention, now } = change.task;
  if (!problem) clearAttention(change);
  else if (attention?.cause === problem.cause)
    change.task = { ...change.task, attention: { ...attention, ...problem } };
  else {
    const remedy = ['no_one_eligible', 'directory_unavailable'].includes(problem.cause)
      ? 'update_directory'
      : 'reassign';
    change.record('attention_needed', { attention: { ...problem, remedy, since: now } }, problem);
  }
}

/** One notification for all that the review did. */
function notify(change: TaskChange, before: TaskState, isAnyoneAble: boolean): void {
  const { task } = change;
  if (!isAnyoneAble) return;
  change.task = { ...task, routing: { ...task.routing, unannounced: undefined } };
  const isNew = task.routing.unannounced || change.entries.some(({ action }) => action === 'assigned');
  const isFree =
    (before.status === 'claimed' && task.status === 'pending') || (before.attention && !task.attention);
  if (task.escalationLevel > before.escalationLevel)
    change.notify(['escalation', ...(isNew || isHighPriority(task) ? assignmentKinds(task) : [])]);
  else if (isNew || isFree) change.notify(assignmentKinds(task));
}
