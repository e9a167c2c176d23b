import { createHash } from 'node:crypto';
import { v4 } from 'uuid';
import { z } from 'zod';
import { readHeaders } from '../../core/delivery.ts';
import { BatonflowError, listNames } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { forEachLevel, type LogLevel } from '../../core/logger.ts';
import { truncateText } from '../../core/text.ts';
import { type Deadline, resolveDeadline, withStoredUnits } from '../../core/time.ts';
import { check, functionSchema, idSchema, nameSchema } from '../../core/validation.ts';
import { decode, type Encoded, encode } from '../../database/codec.ts';
import {
  type Child,
  type ChildEnding,
  type ChildOptions,
  childEventName,
  resultOfChild,
  startChildAction,
} from '../children.ts';
import { joinPolicies, type WorkflowContext } from '../context.ts';
import { undeclaredSignal } from '../define-workflow.ts';
import type { ActionScheduled, RunStarted, WaitStarted } from '../history.ts';
import type { ActionPlan, Program } from '../program.ts';
import { shortLived } from '../v8/short-lived.ts';
import { Forks, race } from './branches.ts';
import { subjectOf } from './mailbox.ts';
import type { DataFields } from './run-data.ts';

export type StepRequest = Omit<ActionScheduled, 'step'> | Omit<WaitStarted, 'step'>;

export interface LogLine {
  level: LogLevel;
  message: string;
  fields?: object;
}

/** What a context needs from the execution behind it. */
export interface ContextHost {
  program: Program;
  runId: string;
  tenant: string;
  data: DataFields;
  setData(key: string, value: unknown): void;
  /** Throws unless a turn can hold that many branches. */
  requireRoom(branches: number): void;
  now(): number;
  isReplaying(): boolean;
  knowsSubject(subject: string): boolean;
  /** Runs `use` if the function may act now. A misuse stalls the run, where no `catch` can hide it. */
  guard<Result>(use: () => Result): Result | undefined;
  /** Called for a step that `guard` did not let start. */
  noteDropped(): void;
  openStep(request: StepRequest): Promise<unknown>;
  setState(state: string): void;
  patched(name: string): boolean;
  continueAsNew(input: Encoded): void;
  log(line: LogLine): void;
}

const stateSchema = z.string().transform((state) => truncateText(state, limits.maxIdLength));
const namesSchema = z.array(z.string()).min(1);
const waitOptionsSchema = z.strictObject({ timeout: z.custom<Deadline>().optional() });
const entrantsSchema = z.array(functionSchema<() => unknown>()).min(1);
const stepOptionsSchema = z.strictObject({ headers: z.unknown().optional() });
const forkSchema = z.object({
  name: nameSchema,
  branches: z.array(z.tuple([nameSchema, functionSchema<() => unknown>()])).min(1, 'must not be empty'),
  options: z.strictObject({ join: z.enum(joinPolicies).default('all') }).prefault({}),
});

export function createContext(host: ContextHost, { input, seed, actor }: RunStarted): WorkflowContext {
  const randomBytes = seededRandomBytes(seed);
  const forks = new Forks();
  const durably = (use: () => Promise<unknown>): Promise<never> => {
    const started = host.guard(use);
    if (!started) host.noteDropped();
    return (started ?? new Promise(() => {})) as Promise<never>;
  };
  const step = (describe: () => StepRequest): Promise<never> => durably(() => host.openStep(describe()));

  const actions: Record<string, (payload: unknown, options?: unknown) => Promise<never>> = {};
  for (const [name, plan] of host.program.actions) {
    actions[name] = (payload, options) => step(() => describeAction(name, plan, payload, options));
  }
  for (const [name, compose] of host.program.compositeActions) {
    actions[name] = (payload) => compose(context, payload) as Promise<never>;
  }

  const startChild = (
    given: { id: string } | string,
    input?: unknown,
    options?: ChildOptions,
  ): Promise<Child<never>> => {
    const workflow = typeof given === 'string' ? given : given?.id;
    const started: Promise<string> = (actions[startChildAction] as (request: unknown) => Promise<never>)({
      ...options,
      workflow,
      input,
      codeOnly: typeof given !== 'string',
    });
    return started.then((runId) => ({
      runId,
      result: () =>
        step(() => describeWait(host, childEventName(runId, 'Ended'))).then(
          ({ payload }: { payload: ChildEnding }) => resultOfChild(workflow, payload) as never,
        ),
    }));
  };

  const context: WorkflowContext = shortLived<WorkflowContext>({
    runId: host.runId,
    tenant: host.tenant,
    startedBy: { ...actor },
    input: decode(input),
    data: shortLived<WorkflowContext['data']>({
      get: (key: string) => host.data.get(key) as never,
      set: (key, value) => host.guard(() => host.setData(key, value)),
    }),
    setState: (state) =>
      host.guard(() => host.setState(check(stateSchema, state, 'invalid_argument', 'The state'))),
    actions: actions as never,
    events: shortLived<WorkflowContext['events']>({
      waitFor: (names, options) => step(() => describeWait(host, names, options)),
    }),
    sleep: (until) =>
      step(() => ({ type: 'wait_started', names: [], dueAt: dueAtOf(host, until, 'The sleep') })),
    race: (entrants) =>
      durably(() => {
        host.requireRoom(entrants?.length ?? 0);
        return race(check(entrantsSchema, entrants, 'invalid_argument', 'The list given to context.race'));
      }),
    fork: (name, branches, options) =>
      durably(() => {
        host.requireRoom(Object.keys(branches ?? {}).length);
        const given = { name, branches: Object.entries(branches ?? {}), options };
        const fork = check(forkSchema, given, 'invalid_argument', 'The fork');
        return forks.fork(fork.name, fork.branches, fork.options.join);
      }),
    startChild,
    child: (workflow, input, options) => startChild(workflow, input, options).then((child) => child.result()),
    compensate: () => step(describeCompensation),
    keep: () => step(describeKeeping),
    continueAsNew: (next) =>
      durably(() => {
        host.continueAsNew(encode(next, 'The input of continueAsNew'));
        return new Promise(() => {});
      }),
    patched: (id) =>
      host.guard(() => host.patched(check(idSchema, id, 'invalid_argument', "The patch's id"))) ?? false,
    now: () => new Date(host.now()),
    random: () => Number(randomBytes().readBigUInt64BE() >> 11n) / 2 ** 53,
    uuid: () => v4({ random: randomBytes() }),
    logger: shortLived<WorkflowContext['logger']>(
      forEachLevel((level) => (message, fields) => host.log({ level, message, fields })),
    ),
  });
  return context;
}

function describeAction(action: string, plan: ActionPlan, given: unknown, options: unknown): StepRequest {
  const stored = plan.mode === 'record' && plan.toStored ? plan.toStored(given) : given;
  const payload = encode(stored, `The payload of action "${action}"`);
  // `list.map(actions.name)` passes an index as the options.
  const stepOptions = typeof options === 'object' && options !== null ? options : undefined;
  const subject = `The options object of action "${action}"`;
  const headers =
    stepOptions && readHeaders(check(stepOptionsSchema, stepOptions, 'invalid_argument', subject).headers);
  const destination =
    plan.mode === 'record'
      ? { target: plan.recorder, label: plan.label(Object(given)) }
      : { target: plan.route.target, compensate: plan.compensate };
  return { type: 'action_scheduled', action, mode: plan.mode, payload, headers, ...destination };
}

function describeCompensation(): StepRequest {
  return {
    type: 'action_scheduled',
    action: 'compensate',
    mode: 'call',
    target: 'workflow.compensate',
    label: 'context.compensate()',
    payload: encode(undefined, 'The payload of context.compensate'),
    undoesEarlier: true,
  };
}

function describeKeeping(): StepRequest {
  return {
    type: 'action_scheduled',
    action: 'keep',
    mode: 'dispatch',
    target: 'workflow.keep',
    label: 'context.keep()',
    payload: encode(undefined, 'The payload of context.keep'),
    keepsEarlier: true,
  };
}

function describeWait(host: ContextHost, given: unknown, options: unknown = {}): StepRequest {
  const names = check(namesSchema, [given].flat(), 'invalid_argument', 'The name given to waitFor');
  const { timeout } = check(waitOptionsSchema, options, 'invalid_argument', 'The options object of waitFor');
  for (const name of names) requireAwaitable(host, name);
  const dueAt = timeout === undefined ? undefined : dueAtOf(host, timeout, 'The timeout');
  return { type: 'wait_started', names: [...new Set(names)], dueAt };
}

/** A recorded step is kept, even if its duration would be refused as ambiguous in a new one. */
function dueAtOf(host: ContextHost, deadline: Deadline, subject: string): number {
  return resolveDeadline(host.isReplaying() ? withStoredUnits(deadline) : deadline, host.now(), subject);
}

/** A wait for something that no one can send would never end. */
function requireAwaitable(
  { program: { workflow, subjectEvents }, knowsSubject }: ContextHost,
  name: string,
): void {
  if (Object.hasOwn(workflow.signals, name)) return;
  const kind = name.slice(0, name.indexOf(':'));
  const events = subjectEvents.get(kind);
  if (!events) throw undeclaredSignal(workflow, name, Object.keys(workflow.signals));
  const subject = subjectOf(name);
  if (!events.includes(name.slice(subject.length + 1))) {
    throw new BatonflowError(
      'invalid_argument',
      `"${name}" is not an event. Write ${kind}:<id>:<event>, with one of: ${listNames(events)}.`,
    );
  }
  if (!knowsSubject(subject)) {
    throw new BatonflowError(
      'invalid_argument',
      `The wait for "${name}" names no ${kind} that this run created.`,
    );
  }
}

/** Returns a source of bytes that repeat on replay, and that no one can guess without the run's seed. */
function seededRandomBytes(seed: string): () => Buffer {
  let draws = 0;
  return () => createHash('sha256').update(`${seed}:${draws++}`).digest();
}
