import { BatonflowError, type FieldIssue, fieldError, formatPath } from '../core/errors.ts';
import { toJson } from '../database/codec.ts';
import { validateSubmission } from '../forms/answer/submission.ts';
import type { Principal } from '../people/people.ts';
import { reasonIn } from '../tasks/reasons.ts';
import { withEligibility } from '../tasks/review/hand-over.ts';
import { actorFor, requireAllowed } from '../tasks/rules/access.ts';
import { TaskChange } from '../tasks/rules/change.ts';
import { decidedBy, vote } from '../tasks/rules/ending.ts';
import { reply, sendBack } from '../tasks/rules/send-back.ts';
import type { LocaleOptions, TaskAction } from '../tasks/task.ts';
import type { TrialMove } from './trial.ts';
import type { HeldTask, TrialTasks } from './trial-tasks.ts';
import type { World } from './world.ts';

type TaskMove = Extract<TrialMove, { task: number }>;

/** Does to a trial's task what the person could do to a real one, and refuses what they could not. */
export async function moveTask(
  world: World,
  tasks: TrialTasks,
  move: TaskMove,
  locale: LocaleOptions,
): Promise<void> {
  const task = tasks.get(move.task);
  const userId = move.type === 'reply' ? (task.state.createdBy ?? '') : move.userId;
  const { change, caller } = await begin(
    world,
    tasks,
    task,
    userId,
    move.type === 'answer' ? 'complete' : move.type,
  );
  if (move.type === 'reply') reply(change, { text: move.text, files: [] }, undefined);
  else if (move.type === 'sendBack') {
    sendBack(change, move.reason, undefined);
    task.question = move.reason;
  } else {
    const data = await validAnswer(world, task, { ...locale, roles: caller.roles }, move.formData);
    const ballot = { data, ...decidedBy(task.form, data), idempotencyKey: undefined };
    task.votes.push(await vote(change, ballot, async () => task.votes));
    task.reason = reasonIn(task.state, { formData: data, reasonField: ballot.reasonField });
  }
  await tasks.commit(change);
}

async function begin(
  { roster }: World,
  tasks: TrialTasks,
  task: HeldTask,
  userId: string,
  action: TaskAction,
): Promise<{ change: TaskChange; caller: Principal }> {
  const person = (await roster.find(userId))?.person;
  if (!person || (action !== 'reply' && person.canAnswer === false))
    throw new BatonflowError(
      'invalid_argument',
      `There is no one with the id "${userId}" who may answer tasks.`,
    );
  const caller = await roster.principalOn(tasks.stateOf(task), userId);
  const isEligible = action === 'complete' && (await tasks.decidersOf(task).isEligible(person));
  const current =
    action === 'complete' ? withEligibility(tasks.stateOf(task), userId, isEligible) : tasks.stateOf(task);
  const state = requireAllowed(caller, current, task.number, action);
  return { change: new TaskChange(state, actorFor(caller, state, action)), caller };
}

async function validAnswer(
  world: World,
  { form, context }: HeldTask,
  person: LocaleOptions & { roles: readonly string[] },
  given: unknown,
): Promise<unknown> {
  const viewer = { ...person, now: new Date(world.now) };
  const { data, issues, shown } = await world.paced(() =>
    validateSubmission(form, context, viewer, toJson(given, 'The form data'), world.deps.attachments.accept),
  );
  const refuseIfAny = (fields: FieldIssue[]): void => {
    if (fields.length > 0) throw fieldError('invalid_form_data', 'The form data is not valid', fields);
  };
  refuseIfAny(issues.map(({ path, message }) => ({ path: formatPath(path), message })));
  refuseIfAny((await world.checkLookups(shown.form, data)).issues);
  return data;
}
