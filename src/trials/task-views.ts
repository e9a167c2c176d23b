import { toDate } from '../database/sql.ts';
import { isObject, type JsonObject, mapEntries } from '../forms/json.ts';
import { presentForm } from '../forms/present/present.ts';
import { describeBy } from '../tasks/request-values.ts';
import { refusalOf } from '../tasks/rules/access.ts';
import { seatOf } from '../tasks/rules/seats.ts';
import type { LocaleOptions, PassedOver } from '../tasks/task.ts';
import { type TrialOptions, type TrialTask, type TrialView, trialLimits } from './trial.ts';
import type { HeldTask, TrialTasks } from './trial-tasks.ts';
import type { World } from './world.ts';

const { maxPeople } = trialLimits;

/** An open task, with who could answer it now. `timeoutAt` is that of its step. */
export async function describeTask(
  { roster }: World,
  tasks: TrialTasks,
  task: HeldTask,
  timeoutAt: number | undefined,
): Promise<TrialTask> {
  const state = tasks.stateOf(task);
  const { title, stage, quorum, approvals, assignment, expiresAt, voters, createdBy, excluded } = state;
  const survey = await tasks.decidersOf(task).survey(state, maxPeople);
  const userIds = survey.able.slice(0, maxPeople);
  if (!roster.hasDirectory && assignment.roles.length > 0) {
    let number = 1;
    while ([...voters, ...excluded].includes(`trial:${number}`)) number++;
    userIds.push(`trial:${number}`);
  }
  const able: TrialTask['able'] = [];
  for (const userId of userIds) {
    const owner = seatOf(await roster.principalOn(state, userId), state)?.owner ?? userId;
    able.push({ userId, actingFor: owner === userId ? null : owner });
  }
  const whyNot = ({ userId, why }: PassedOver): TrialTask['unable'][number]['why'] => {
    if (why !== 'excluded') return why;
    return voters.includes(userId) ? 'voted' : userId === createdBy ? 'requester' : why;
  };
  const { question } = state;
  const closesAt = Math.min(expiresAt ?? Number.POSITIVE_INFINITY, timeoutAt ?? Number.POSITIVE_INFINITY);
  return {
    number: task.number,
    step: task.step,
    title,
    stage,
    roles: assignment.roles,
    quorum,
    approvals,
    dueAt: toDate(state.dueDate),
    closesAt: Number.isFinite(closesAt) ? new Date(closesAt) : null,
    able,
    unable: survey.unable.slice(0, maxPeople).map((each) => ({ userId: each.userId, why: whyNot(each) })),
    attention: state.attention?.cause ?? null,
    question: question && !question.isAnswered ? { userId: question.by, text: task.question ?? '' } : null,
  };
}

/** One person's view of one task. A trial returns no more, since each may be as large as a form. */
export async function viewOf(
  world: World,
  tasks: TrialTasks,
  described: readonly TrialTask[],
  { viewAs, ...locale }: Pick<TrialOptions, 'viewAs'> & LocaleOptions,
): Promise<TrialView | null> {
  const offered = described.flatMap(({ number, able }) =>
    able.map(({ userId }) => ({ task: number, userId })),
  );
  const chosen =
    offered.find(({ task, userId }) => task === viewAs?.task && userId === viewAs.userId) ?? offered[0];
  if (!chosen) return null;
  const task = tasks.get(chosen.task);
  const state = tasks.stateOf(task);
  const caller = await world.roster.principalOn(state, chosen.userId);
  const { roles } = caller;
  const { form, contextData } = await world.paced(() =>
    presentForm(task.form, task.context, { ...locale, roles, now: new Date(world.now) }),
  );
  const { submission } = tasks;
  const uiSchema = withoutClosedLookups(form.uiSchema, world.deps.forms.lookups.namesFor(true));
  return {
    ...chosen,
    description: state.description,
    approvalId: state.approvalId,
    typeName: state.typeName,
    form: structuredClone({ ...form, uiSchema }),
    contextData,
    ...(submission && describeBy(submission, contextData, roles)),
    maySendBack: !refusalOf(caller, state, 'sendBack'),
  };
}

/** A host's form may use look-ups that a designer cannot ask. Those fields are typed in. */
function withoutClosedLookups(ui: JsonObject, open: readonly string[]): JsonObject {
  return mapEntries(ui, (value, key) => {
    if (key === 'ui:lookup' && !open.includes(value as string)) return undefined;
    return isObject(value) ? withoutClosedLookups(value, open) : value;
  });
}
