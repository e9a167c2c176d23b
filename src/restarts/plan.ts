import type { ErrorRecord } from '../core/error-record.ts';
import { hasCode } from '../core/errors.ts';
import type { Actor } from '../core/identity.ts';
import { paced } from '../core/pacer.ts';
import { decode, type Encoded, encodeOwn } from '../database/codec.ts';
import { type Queryable, sql } from '../database/sql.ts';
import type { VersionPin } from '../runs/catalog.ts';
import { isInternal } from '../runs/internal-runs.ts';
import type { RunOutcome } from '../runs/outcome.ts';
import { hasEnded, keyOf, type RunKey, type RunStatus, runNotFound } from '../runs/run.ts';
import { type Carried, readCarried } from '../runs/storage/carried-steps.ts';
import { pagesOfHistory } from '../runs/storage/history.ts';
import { readRun, readRuns } from '../runs/storage/runs-table.ts';
import { childEventName } from '../workflow/children.ts';
import type { HistoryChunk } from '../workflow/history.ts';
import { chooseFrom, decideCauses, doubtOldKeys, endingOfChild, retryGivenUp } from './causes.ts';
import { findHoldersOfRejections } from './descendants.ts';
import { closingOf, type PastStep, pastStepsOf, payloadOf, resultOf } from './past-steps.ts';
import { nameOf, selectableIn, sentAfter } from './preview.ts';
import type { RestartRefusal, RestartRefusalKind } from './restart.ts';

// Reads an ended run, and works out what a restart would do. It writes nothing, and needs no workflow's code.

const maxEvents = 10_000;
const maxBytes = 8 * 1024 * 1024;
const maxRestarts = 20;
/** Of the children and their own that did not complete. */
const maxDescendants = 100;

export interface EndedRun extends RunKey, VersionPin {
  status: RunStatus;
  outcome: RunOutcome | null;
  amending: boolean;
  parentRunId: string | null;
  actor: Actor;
  title: string | null;
  key: string | null;
  attributes: Record<string, string | number> | null;
  /** Both encrypted. */
  input: string;
  error: string | null;
  inputChecked: boolean;
  /** How long it was given. */
  deadlineMs: number | null;
  restartOf: string[] | null;
  restartedAs: string | null;
  /** As text, which keeps its microseconds. */
  createdAt: string;
  historyStart: number;
  position: number;
  historyBytes: number;
  now: number;
}

export interface Plan {
  run: EndedRun;
  steps: PastStep[];
  fromStep?: number;
  /** The step was chosen for this very run, and not by a name for many. */
  isSingledOut?: boolean;
  refusal?: RestartRefusal;
  history: HistoryChunk[];
  /** What the run was itself restarted with. */
  carried?: Carried;
}

export interface Choice {
  fromStep?: number;
  /** A step's name. */
  from?: string;
  /** The name of a step to take again, if the run gave up on it. */
  retry?: string;
  /** For a child whose step in its parent is retried. */
  retriesAll?: boolean;
  /** It is restarted by its parent's successor. */
  isChild?: boolean;
  /** Left out for a child that is being started, whose steps were checked with its parent's. */
  receiptRetention?: number;
}

export async function readEndedRun(db: Queryable, key: RunKey): Promise<EndedRun> {
  const run = await readRun<EndedRun>(
    db,
    key,
    sql`r.workflow_id as "workflowId", r.version, r.source, r.status, r.outcome, r.amending, r.actor::json,
        r.parent_run_id as "parentRunId", r.title, r.key, r.attributes::json, r.input, r.error,
        r.input_checked as "inputChecked", (extract(epoch from r.deadline_at - r.created_at) * 1000)::float8 as "deadlineMs",
        to_json(r.restart_of) as "restartOf", r.restarted_as[1] as "restartedAs", r.position,
        r.created_at::text as "createdAt",
        r.history_start as "historyStart", r.history_bytes as "historyBytes", batonflow.now_v2() as now`,
  );
  if (isInternal(run.workflowId)) throw runNotFound(key.runId);
  return run;
}

export function refusal(kind: RestartRefusalKind, { runId }: RunKey, reason: string): RestartRefusal {
  return { kind, message: `Run ${runId} cannot be restarted: ${reason}` };
}

export function alreadyRestarted(run: RunKey, successorId: string): RestartRefusal {
  return refusal('restarted', run, `it has been restarted as run ${successorId}. Go on with that one.`);
}

export async function planRestart(
  db: Queryable,
  run: EndedRun,
  choice: Choice,
  budget: { descendants: number } = { descendants: maxDescendants },
): Promise<Plan> {
  const refused = refusalOfRun(run, choice);
  if (refused) return { run, steps: [], history: [], refusal: refused };
  // Before the history, to which a dead letter moves when it is discarded.
  const entries = await readEntries(db, run);
  const { position: until } = await readRun<{ position: number }>(db, run, sql`r.position`);
  const history: HistoryChunk[] = [];
  for await (const page of pagesOfHistory(db, { ...run, position: run.historyStart, until })())
    history.push(...page);
  const carried = run.restartOf ? await readCarried(db, run) : undefined;
  // A run that has continued as new, has nothing of what it was restarted with.
  const hasBegunAnew = !!carried && !(await isFirstLife(db, run));
  const steps = await paced(db.fallbacks, run.tenant, () =>
    pastStepsOf(run.runId, history, hasBegunAnew ? undefined : carried),
  );
  const openChild = await readChildren(db, run, steps);
  const undelivered = new Set(entries.flatMap(({ step, isDispatch }) => (isDispatch ? step : [])));
  const error = run.error === null ? undefined : decode<ErrorRecord>(db.vault.decrypt<Encoded>(run.error));
  await paced(db.fallbacks, run.tenant, () => decideCauses(steps, { error, undelivered }));

  const { receiptRetention } = choice;
  const outlooks = new Map<PastStep, Outlook>();
  for (const step of steps) {
    if (!step.child || !(step.cause === 'resumed' || step.isGivenUp) || --budget.descendants < 0) continue;
    const outlook = await outlookOf(db, { ...run, runId: step.child.runId }, { receiptRetention }, budget);
    outlooks.set(step, outlook);
    if (!step.child.retriesAll && (step.cause === 'resumed' || step.sentInstead))
      step.sentInChild = outlook.sent;
  }

  const selectable = [...selectableIn(steps)];
  const isChosen = choice.from !== undefined || choice.fromStep !== undefined;
  const chosen = selectable.find((step) => step.step === choice.fromStep || nameOf(step) === choice.from);
  if (chosen) chooseFrom(steps, chosen.step);
  for (const step of selectable) {
    const isNamed = (step.isGivenUp || step.sentInChild) && nameOf(step) === choice.retry;
    if (isNamed || (choice.retriesAll && sentAfter(step))) retryGivenUp(step);
  }
  if (receiptRetention) doubtOldKeys(steps, run.now - receiptRetention, chosen?.step);
  const isSingledOut = choice.fromStep !== undefined;
  const plan = { run, steps, history, fromStep: chosen?.step, isSingledOut, carried };
  const refuse = (kind: RestartRefusalKind, reason: string): Plan => ({
    ...plan,
    refusal: refusal(kind, run, reason),
  });

  if (isChosen && !chosen)
    return refuse(
      'no_such_step',
      `it has no step ${JSON.stringify(choice.from ?? choice.fromStep)} to restart from. Its preview lists those that can be chosen.`,
    );
  if (run.status === 'completed' && !chosen)
    return refuse('completed', 'it has completed. Choose a step to restart from.');
  if (steps.length > maxEvents || JSON.stringify(steps).length > 2 * maxBytes)
    return refuse('too_long', tooLong);
  if (entries.some(({ isUnderWay }) => isUnderWay))
    return refuse(
      'unsettled',
      'one of its steps is still being delivered. Try again when that is over, or repair its dead letter.',
    );
  if (openChild) return refuse('unsettled', `its child ${openChild} has not ended. Try again when it has.`);
  for (const step of steps) {
    if (step.cause === 'resumed' && step.child) {
      const outlook = outlooks.get(step);
      if (!outlook) return refuse('too_long', `over ${maxDescendants} of its descendants did not complete.`);
      const { runId, retriesAll } = step.child;
      step.doubt = outlook.doubt;
      if (retriesAll)
        step.doubt ??= (await outlookOf(db, { ...run, runId }, { receiptRetention, retriesAll })).doubt;
    }
    if (!step.doubt) continue;
    const from = step.child?.retriesAll ? 'an earlier step, or start a new run' : 'that step';
    return refuse(
      'unsettled',
      `step ${step.step}, "${nameOf(step)}", is in doubt: ${step.doubt}. Find out what stands of it. If it is to be done anew, restart from ${from}.`,
    );
  }
  return plan;
}

const childIsGone = 'its child is no longer stored, so what that did is not known';

/** What would become of a child if it were restarted. */
interface Outlook {
  doubt?: string;
  /** If it would fail again at a step that it gave up on: the lasting steps that followed that. */
  sent?: string[];
}

async function outlookOf(
  db: Queryable,
  { tenant, runId }: RunKey,
  choice: Choice,
  budget?: { descendants: number },
): Promise<Outlook> {
  try {
    const child = await readEndedRun(db, { tenant, runId });
    const { refusal, steps } = await planRestart(db, child, { ...choice, isChild: true }, budget);
    if (refusal) return { doubt: `its child cannot go on (${refusal.message.replace(/\.$/, '')})` };
    const givenUp = [...selectableIn(steps)].map(sentAfter).filter((sent) => sent !== undefined);
    return givenUp.length > 0 ? { sent: [...new Set(givenUp.flat())] } : {};
  } catch (error) {
    if (hasCode(error, 'run_not_found')) return { doubt: childIsGone };
    throw error;
  }
}

const tooLong = `its history has over ${maxEvents} events or ${maxBytes} bytes. Start a new run instead.`;

function refusalOfRun(run: EndedRun, { isChild }: Choice): RestartRefusal | undefined {
  if (!hasEnded(run.status))
    return refusal('not_ended', run, `it is ${run.status}. Retry it if it has stalled, or end it first.`);
  if (run.restartedAs) return alreadyRestarted(run, run.restartedAs);
  if (run.outcome === 'withdrawn' || run.amending)
    return refusal(
      'withdrawn',
      run,
      `its requester has ${run.amending ? 'changed' : 'withdrawn'} it. Only they can send it again.`,
    );
  if (run.parentRunId && !isChild)
    return refusal(
      'child',
      run,
      `it is a child. Restart its parent, run ${run.parentRunId}, which restarts this one.`,
    );
  if (run.position - run.historyStart > maxEvents || run.historyBytes > maxBytes)
    return refusal('too_long', run, tooLong);
  if ((run.restartOf?.length ?? 0) >= maxRestarts)
    return refusal('too_long', run, `it comes of ${maxRestarts} restarts in a row. Start a new run instead.`);
  return undefined;
}

/** Before a run's beginning, its history can hold only the notes of discarded letters. */
async function isFirstLife(db: Queryable, run: EndedRun): Promise<boolean> {
  for await (const page of pagesOfHistory(db, { ...run, position: 0, until: run.historyStart })())
    if (page.some(({ events }) => events.some(({ type }) => type === 'run_started'))) return false;
  return true;
}

/** The run's steps that are still in the outbox. A withdrawn one is never attempted again once its lease is over. */
function readEntries(
  db: Queryable,
  { tenant, runId }: RunKey,
): Promise<{ step: number; isDispatch: boolean; isUnderWay: boolean }[]> {
  return db.query(sql`
    select step, kind = 'dispatch' as "isDispatch",
           kind <> 'dispatch' and (not withdrawn or (lease_token is not null and available_at > batonflow.now_v2())) as "isUnderWay"
      from batonflow.outbox
     where tenant = ${tenant} and entry_id > ${`${runId}:`} and entry_id < ${`${runId};`} and step is not null
     order by step desc
     limit ${maxEvents}`);
}

interface ChildRow {
  restartOf: string[] | null;
  status: RunStatus;
  outcome: RunOutcome | null;
  result: string | null;
  endedAt: number;
}

const startRefusals: unknown[] = ['invalid_input', 'workflow_not_found', 'key_in_use'];

/** Adds what became of the run's children after its end. Returns one that must end before a restart. */
async function readChildren(
  db: Queryable,
  { tenant }: RunKey,
  steps: readonly PastStep[],
): Promise<string | undefined> {
  const children = steps.flatMap((step) => {
    const runId = step.kind === 'child' && (!step.isLeftOver || step.child?.isOpen) && resultOf<string>(step);
    return runId ? { step, tenant, runId } : [];
  });
  if (children.length === 0) return undefined;
  const rows = await readRuns<ChildRow>(
    db,
    children,
    sql`r.status, r.outcome, r.ended_at as "endedAt", to_json(r.restart_of) as "restartOf"`,
  );
  const holders = await findHoldersOfRejections(
    db,
    tenant,
    children.map(({ runId }) => ({
      runId,
      restartOf: rows.get(keyOf({ tenant, runId }))?.restartOf ?? null,
    })),
  );
  const starting = await db.query<{ entryId: string }>(sql`
    select entry_id as "entryId" from batonflow.outbox
     where tenant = ${tenant} and entry_id = any(${children.map(({ runId }) => `${runId}/start`)}::text[])`);
  for (const { step, runId } of children) {
    const row = rows.get(keyOf({ tenant, runId }));
    const ending = endingOfChild(step);
    if (!row && starting.some(({ entryId }) => entryId.startsWith(runId))) return runId;
    if (!row) {
      const code = ending?.error && decode<ErrorRecord>(ending.error).code;
      // If it was to be a restart of an earlier child, that one is still to be restarted.
      if (ending?.status !== 'completed' && !step.child && !startRefusals.includes(code))
        step.doubt = childIsGone;
      continue;
    }
    const isOpen = !hasEnded(row.status);
    if (isOpen && !payloadOf<{ detached: boolean }>(step).detached) return runId;
    const holdsRejection = holders.has(runId) || (step.inherited ?? step).child?.holdsRejection;
    step.child = { runId, isOpen, outcome: row.outcome, holdsRejection };
    if (step.isLeftOver && !isOpen && row.status !== 'completed') step.cause = 'resumed';
    if (row.status !== 'completed' || closingOf(step)) continue;
    const { result } = await readRun<ChildRow>(db, { tenant, runId }, sql`r.result`);
    step.outcomes.push({
      // Right after its start, and apart from every other.
      order: (step.outcomes[0]?.order ?? 0) + 0.5,
      event: {
        type: 'event_received',
        name: childEventName(runId, 'Ended'),
        payload: encodeOwn({ status: 'completed', result: db.vault.decrypt<Encoded>(result as string) }),
        closes: { code: 'run_ended', message: `The child ${runId} has ended.` },
        actor: { kind: 'none' },
        recordedAt: row.endedAt,
        seq: 0,
      },
    });
  }
  return undefined;
}
