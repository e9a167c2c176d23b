import { inSlices } from '../core/async.ts';
import { BatonflowError, type FieldIssue, fieldError, formatPath } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { jsonSchemaOf } from '../core/json-schema.ts';
import { readClock } from '../database/clock.ts';
import { decode, encode, toJson } from '../database/codec.ts';
import { toDate } from '../database/sql.ts';
import { compileDocument } from '../documents/compile.ts';
import type { WorkflowDocument } from '../documents/format.ts';
import { currentFormat } from '../documents/store.ts';
import { validateSubmission } from '../forms/answer/submission.ts';
import type { Form } from '../forms/form.ts';
import { presentForm } from '../forms/present/present.ts';
import { limitsOfRequestForm } from '../forms/present/request-limits.ts';
import type { Viewer } from '../forms/present/viewer.ts';
import { formOfInput } from '../intake/input-forms.ts';
import type { DefinitionCandidate } from '../runs/catalog.ts';
import type { Submission } from '../tasks/request-values.ts';
import type { LocaleOptions } from '../tasks/task.ts';
import { mayStart } from '../workflow/access.ts';
import { encodeInput, encodeSignal, undeclaredSignal, type Workflow } from '../workflow/define-workflow.ts';
import { readYamlPaced } from '../yaml/read.ts';
import { moveTask } from './task-moves.ts';
import { describeTask, viewOf } from './task-views.ts';
import type { Trial, TrialMove, TrialOptions, TrialTask, TrialWait } from './trial.ts';
import { TrialRun } from './trial-run.ts';
import { type TrialDependencies, World } from './world.ts';

type Options = Omit<TrialOptions, 'moves'> & { moves?: TrialMove[] };
type Requester = Pick<Caller, 'roles'> & { actor: { kind: 'user'; userId: string } };
type TrialState = Omit<Trial, 'startAt' | 'now' | 'request' | 'events'>;

/** Plays a trial from its start. The document must have passed its check. */
export async function play(
  deps: TrialDependencies,
  designer: Caller,
  document: string | object,
  { requester: userId, startAt: given, input, moves = [], viewAs, ...locale }: Options,
): Promise<Trial> {
  const startAt = new Date(given ?? (await readClock(deps.database.reader())));
  const world = new World(deps, designer, startAt.getTime());
  const workflow = await compile(world, document);
  const person = (await world.roster.find(userId))?.person;
  if (!person)
    throw fieldError('invalid_argument', 'The trial is not valid', [
      { path: 'requester', message: 'is not in the directory' },
    ]);
  const isSelf = !world.roster.hasDirectory && userId === designer.actor.userId;
  const requester: Requester = {
    actor: { kind: 'user', userId },
    roles: isSelf ? designer.roles : person.roles,
  };
  const viewer = { roles: requester.roles, now: startAt };
  const bare = formOfInput(workflow);
  const form = workflow.inputForm && bare;
  const shown = form ? (await world.paced(() => presentForm(form, {}, { ...viewer, ...locale }))).form : bare;
  const request = {
    form: structuredClone(shown ?? null),
    mayStart: await isStartable(world, workflow, requester),
  };
  if (input === undefined) return { startAt, now: startAt, request, events: [], ...notStarted() };

  const submission = form && (await submit(world, form, viewer, input));
  const checked = await encodeInput(
    workflow,
    workflow.id,
    submission ? submission.data : decode(encode(input, 'The input')),
  );
  const run = new TrialRun(world, workflow, requester.actor, checked);
  run.tasks.submission = submission;
  world.note({ kind: 'started', people: [userId] });
  await run.settle();
  for (const [index, move] of moves.entries()) {
    try {
      await make(move, { world, run, workflow, requester, locale });
    } catch (error) {
      // The last move is the one that was just made, and needs no number.
      if (!(error instanceof BatonflowError) || index === moves.length - 1) throw error;
      const { code, message, issues } = error;
      throw new BatonflowError(code, `Move ${index + 1} cannot be made. ${message}`, { issues });
    }
  }
  const state = await describe(world, run, workflow, { viewAs, ...locale });
  return { startAt, now: new Date(world.now), request, events: world.events, ...state };
}

async function compile(world: World, given: string | object): Promise<Workflow> {
  const pace = world.paced.bind(world);
  const { data } = await readYamlPaced(given, pace);
  // The check lets a trial pass whatever its version is.
  const document = { ...(data as WorkflowDocument), version: 1, format: currentFormat };
  return inSlices(compileDocument(document, pace), pace);
}

async function isStartable(
  { deps, db, tenant }: World,
  workflow: Workflow,
  requester: Requester,
): Promise<boolean> {
  const pin = { tenant, workflowId: workflow.id };
  const [stored = {}] = await deps.catalog.published.newest(db, [pin]);
  const { startableBy = 'anyone' } = workflow;
  const own: DefinitionCandidate = {
    ...pin,
    version: 1,
    source: 'tenant',
    requires: [],
    access: { startableBy },
  };
  // A document that replaces the host's workflow takes its access.
  const chosen = deps.catalog.choose(tenant, workflow.id, { ...stored, tenant: own });
  // Without a directory, anyone may have the roles.
  const roles = deps.people.hasDirectory ? requester.roles : (Object(chosen?.access.startableBy).roles ?? []);
  return mayStart({ ...requester, roles }, chosen?.access ?? {});
}

/** Checks the input as a start does, except that its files need not exist. */
async function submit(world: World, form: Form, viewer: Viewer, input: unknown): Promise<Submission> {
  const { data, issues, shown } = await world.paced(() =>
    validateSubmission(form, {}, viewer, toJson(input ?? {}, 'The input'), world.deps.attachments.accept),
  );
  const refuseIfAny = (fields: FieldIssue[]): void => {
    if (fields.length > 0) throw fieldError('invalid_input', 'The input is not valid', fields);
  };
  refuseIfAny(issues.map(({ path, message }) => ({ path: formatPath(path), message })));
  const { labels, issues: unknownChoices } = await world.checkLookups(shown.form, data);
  refuseIfAny(unknownChoices);
  return { form: shown.form, data, labels, limits: limitsOfRequestForm(form) };
}

interface Scene {
  world: World;
  run: TrialRun;
  workflow: Workflow;
  requester: Requester;
  locale: LocaleOptions;
}

async function make(move: TrialMove, { world, run, workflow, requester, locale }: Scene): Promise<void> {
  if (run.isOver)
    throw new BatonflowError('run_ended', 'The trial is over. Take back a move, or start again.');
  if (move.type === 'clock') {
    const to = Date.parse(move.to);
    if (to >= world.now) return run.advanceTo(to);
    const message = `The clock cannot go back. It is at ${new Date(world.now).toISOString()}.`;
    throw new BatonflowError('invalid_argument', message);
  }
  if (move.type === 'signal') {
    const { name } = move;
    const declared = Object.keys(workflow.signals);
    if (!declared.includes(name)) throw undeclaredSignal(workflow, name, declared);
    const payload = await encodeSignal(workflow, name, move.payload);
    world.note({ kind: 'signaled', subject: name });
    world.send({ kind: 'signal', name, payload, checkedFor: workflow.version }, requester.actor);
  } else if ('call' in move) await run.calls.settle(move);
  else await moveTask(world, run.tasks, move, locale);
  await run.settle();
}

function notStarted(): TrialState {
  const nothing = { status: null, result: null, problem: null, view: null, nextAt: null };
  return {
    ...nothing,
    isOver: false,
    progress: { visited: [], current: [], stopped: [], exits: {} },
    stages: [],
    tasks: [],
    calls: [],
    waits: [],
  };
}

async function describe(
  world: World,
  run: TrialRun,
  { signals }: Workflow,
  viewing: Parameters<typeof viewOf>[3],
): Promise<TrialState> {
  const { status, isOver, problem, progress, stages } = run;
  const state = {
    status,
    isOver,
    problem,
    progress,
    stages,
    result: toJson(run.result, 'The result') ?? null,
  };
  if (isOver) return { ...notStarted(), ...state };
  const open = run.waits;
  const tasks: TrialTask[] = [];
  for (const task of run.tasks.open) {
    const timeout = open.find(({ stepId, names }) => stepId === task.step && names.length === 0);
    tasks.push(await describeTask(world, run.tasks, task, timeout?.dueAt));
  }
  const isOfTask = new Set(
    open.filter(({ names }) => names.some((name) => !signals[name])).map(({ stepId }) => stepId),
  );
  const waits = open
    .filter(({ stepId }) => !isOfTask.has(stepId))
    .map(({ stepId, names, dueAt }): TrialWait => {
      const described = names.map((name) => {
        const schema = signals[name];
        return { name, schema: jsonSchemaOf(schema === true ? undefined : schema, 'input') };
      });
      return { step: stepId, signals: described, until: toDate(dueAt ?? null) };
    });
  const view = await viewOf(world, run.tasks, tasks, viewing);
  return { ...state, tasks, view, calls: run.calls.open, waits, nextAt: toDate(run.nextAt ?? null) };
}
