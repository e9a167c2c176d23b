import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { HeadcountCheck } from '../../approvals/headcount.ts';
import { inSlices, type Pace } from '../../core/async.ts';
import { groupBy } from '../../core/collections.ts';
import { formatPath } from '../../core/errors.ts';
import { isName } from '../../core/validation.ts';
import { nearest } from '../../forms/check/spelling.ts';
import { entriesOf, objectOf } from '../../forms/json.ts';
import type { DefinitionCandidate } from '../../runs/catalog.ts';
import { checkMentions, type NameCheck } from '../../tasks/workflow/written-names.ts';
import type { DefinitionScope, PlanCheckResult, PlanFault, WorkflowPlan } from '../../workflow/program.ts';
import {
  type DocumentIssue,
  invalidDocument,
  maxIssues,
  type Problem,
  shorten,
} from '../../yaml/problems.ts';
import { readYamlPaced, type YamlReading } from '../../yaml/read.ts';
import { maxSteps, type WorkflowDocument } from '../format.ts';
import { allSteps, buildGraph, instantTargetsOf, reachable, type StepNode } from '../graph.ts';
import { checkRequestFields } from '../request-fields.ts';
import type { Fields, RawStep, StepCheckDependencies } from '../steps/step-type.ts';
import { checkExpressions } from './expressions.ts';
import { checkHiddenConditions, checkHiddenReads } from './hidden-reads.ts';
import { findMistakes, type Surroundings } from './mistakes.ts';
import { checkOutcomes } from './rejections.ts';
import { checkSchemas, checkShape } from './shape.ts';

/** The names that the engine's recorders use. */
export interface ReservedNames {
  actions: readonly string[];
  /** No signal may start with one of these and a colon. */
  subjectKinds: readonly string[];
}

export interface DocumentPlanCheck extends PlanCheckResult {
  reserved: ReservedNames;
}

/** What a document is checked against. */
interface CheckDependencies extends StepCheckDependencies {
  scope: DefinitionScope;
  /** Every long computation of the check goes through this, the host's validators included. */
  pace: Pace;
  checkPlan(plan: WorkflowPlan): DocumentPlanCheck;
  /** The host's workflow that the document would replace, if there is one. */
  replacedWorkflow(id: string): Promise<DefinitionCandidate | undefined>;
  /** Whether exactly this document is already published. It is then accepted, whatever has changed since. */
  isPublished(document: WorkflowDocument): Promise<boolean>;
  surroundingsOf?(steps: readonly RawStep[]): Promise<Surroundings>;
  /** Left out for a system document, whose people differ by tenant. */
  checkName?: NameCheck;
  checkHeadcount?: HeadcountCheck;
  /** Is given the likely mistakes, whether or not the document is refused. */
  warn?(warnings: DocumentIssue[]): void;
}

export interface CheckedDocument {
  text: string;
  document: WorkflowDocument;
  requires: string[];
  replaces: DefinitionCandidate | undefined;
  locate: YamlReading['locate'];
}

/** Returns a document that can run, or throws one `invalid_document` with all its problems. */
export async function checkDocument(given: unknown, deps: CheckDependencies): Promise<CheckedDocument> {
  const { text, data, problems: textProblems, locate } = await readYamlPaced(given, deps.pace);
  const invalid = (problems: Problem[]): Error =>
    invalidDocument(problems.map((each) => ({ ...each, ...locate(each.path) })));
  const fields = objectOf(data);
  const graph = await deps.pace(() => buildGraph(fields.steps, ['steps']));
  const steps = allSteps(graph);
  const extra = steps[maxSteps];
  if (extra)
    throw invalid([
      {
        path: extra.path,
        message: `takes the document past ${maxSteps} steps. Split it into several workflows`,
      },
    ]);

  const ids = new Set(steps.flatMap(({ id }) => id ?? []));
  const plan = planOf(fields, steps, deps.scope);
  const { requires, reserved, faults: planProblems } = await deps.pace(() => deps.checkPlan(plan));
  const document = data as WorkflowDocument;
  const replaces = await deps.replacedWorkflow(plan.id);
  const checked = { text, locate, document, requires, replaces };
  const hasKey = isName(plan.id) && z.int32().safeParse(fields.version).success;
  if (hasKey && textProblems.length === 0 && (await deps.isPublished(document))) return checked;

  const known = (await deps.surroundingsOf?.(steps)) ?? {};
  const ofSteps = await checkSteps(steps, objectOf(fields.signals), deps);
  const isOfForm = ({ path }: Problem): boolean => path.includes('form');
  const unreadable = [
    ...textProblems,
    ...(await deps.pace(() => checkShape(data))),
    ...checkNames(fields, steps, reserved),
    ...ofSteps.filter(isOfForm),
    ...(await inSlices(checkExpressions(steps, ids), deps.pace)),
    ...(await deps.pace(() => [...checkFlow(graph, ids)])),
  ];
  const problems = [
    ...unreadable,
    ...(await checkSchemas(fields, deps.pace)),
    ...(await checkRequestFields(fields, deps)),
    ...(await inSlices(checkHiddenReads(fields, steps), deps.pace)),
    ...ofSteps.filter((problem) => !isOfForm(problem)),
    ...(await deps.pace(() =>
      planProblems.slice(0, maxIssues).map((fault) => planProblem(fault, steps, known)),
    )),
    // Following a rejection takes sound steps and forms.
    ...(unreadable.length === 0 ? await checkOutcomes(graph, deps) : []),
  ];
  const findings = await inSlices(findMistakes(fields, known), deps.pace);
  const ofNames = deps.checkName ? await checkMentions(findings.mentions, deps.checkName) : [];
  const ofPeople = await inSlices(checkHiddenConditions(fields, steps), deps.pace);
  for (const step of steps.filter((each) => each.fields.type === 'approval')) {
    const found = (await deps.checkHeadcount?.(step.fields, step.path)) ?? [];
    // Once the roles are known, nothing else here lets other work in.
    await deps.pace(() => ofPeople.push(...found));
  }
  // What cannot be read is said once.
  const reported = new Set(problems.map(({ path }) => String(path)));
  // People do leave out what a form lets them. A bare schema may only lack its `required`, with callers that send it all.
  const hasForm = fields.inputForm !== undefined;
  const found = [...findings.all, ...ofNames, ...ofPeople]
    .filter(({ path }) => path.length === 0 || !reported.has(String(path)))
    .map((each) => (hasForm && each.isOptional ? { ...each, isCertain: true } : each));
  for (const { path, message, isCertain } of found) if (isCertain) problems.push({ path, message });
  deps.warn?.(
    found
      .filter(({ isCertain }) => !isCertain)
      .slice(0, maxIssues)
      .map(({ path, message }) => ({ path: formatPath(path.map(shorten)), message, ...locate(path) })),
  );
  if (replaces) problems.push(...checkReplacement(fields, replaces, deps.scope));
  if (problems.length > 0) throw invalid(problems);
  return checked;
}

/** Puts a fault of an operation at the field that names it. */
function planProblem(
  { step, message }: PlanFault,
  steps: readonly StepNode[],
  { operations = [] }: Surroundings,
): Problem {
  const { path = [], fields = {} } = steps.find(({ id }) => id !== undefined && id === step) ?? {};
  const field = ['target', 'compensate'].find(
    (name) => typeof fields[name] === 'string' && message.includes(`the target "${fields[name]}"`),
  );
  if (!field) return { path, message };
  const ids = operations.map(({ id }) => id);
  const written = String(fields[field]);
  const advice = ids.includes(written) ? '' : didYouMean(written, ids);
  return { path: [...path, field], message: advice ? `${message} ${advice}` : message };
}

const maxNamesCompared = 200;

function didYouMean(written: string, names: readonly string[]): string {
  const meant =
    isName(written) && nearest(written, names.slice(0, maxNamesCompared), written.length < 3 ? 0 : undefined);
  return meant ? `Did you mean "${meant}"?` : '';
}

/** Runs the checks that each type of step has of its own. */
async function checkSteps(
  steps: readonly StepNode[],
  signals: Fields,
  deps: CheckDependencies,
): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const [type, ofType] of groupBy(steps, ({ type }) => type))
    for (const check of type?.referenceChecks ?? [])
      for (const problem of await check(ofType, deps)) problems.push(problem);
  for (const { type, fields, path } of steps)
    for (const own of (await deps.pace(() => type?.check?.(fields, signals))) ?? [])
      problems.push({ ...own, path: [...path, ...own.path] });
  return problems;
}

/** Finds repeated ids, and names that the engine reserves. The id of a call or a dispatch becomes an action's name. */
function* checkNames(
  { signals }: Fields,
  steps: readonly StepNode[],
  reserved: ReservedNames,
): Generator<Problem> {
  for (const [name] of entriesOf(signals))
    for (const kind of reserved.subjectKinds)
      if (name.startsWith(`${kind}:`))
        yield {
          path: ['signals', name],
          message: `must not start with "${kind}:", which is reserved. Choose another name`,
        };
  const seen = new Set<string>();
  for (const { id, type, path } of steps) {
    if (id === undefined) continue;
    if (type?.toAction && reserved.actions.includes(id))
      yield { path: [...path, 'id'], message: 'is the name of a built-in action. Choose another id' };
    if (seen.has(id))
      yield { path: [...path, 'id'], message: 'is the id of an earlier step. Give each step its own' };
    seen.add(id);
  }
}

function* checkReplacement(
  fields: Fields,
  { access, source }: DefinitionCandidate,
  scope: DefinitionScope,
): Generator<Problem> {
  const owner = source === 'code' ? 'a workflow in code' : 'a system document';
  if (scope === 'system' || !access.overridable) {
    const reason =
      scope === 'system'
        ? 'only a tenant can override. Choose another id'
        : 'is not overridable. Choose another id';
    yield { path: ['id'], message: `belongs to ${owner}, which ${reason}` };
    return;
  }
  const inherited = { startableBy: access.startableBy, showResult: access.showResult ?? false };
  for (const [name, value] of Object.entries(inherited))
    if (fields[name] !== undefined && !isDeepStrictEqual(fields[name], value))
      yield { path: [name], message: 'is set by the workflow that this one replaces. Leave it out' };
}

/** As much of the plan as can be read. */
function planOf({ id, version }: Fields, steps: readonly StepNode[], scope: DefinitionScope): WorkflowPlan {
  const plan: WorkflowPlan = {
    id: typeof id === 'string' ? shorten(id) : '',
    version: typeof version === 'number' ? version : 0,
    scope,
    source: 'document',
    uses: [],
    tasks: [],
  };
  for (const { id = '', type, fields } of steps) type?.addToPlan?.(plan, id, fields);
  return plan;
}

/** Finds dangling jumps, unreachable steps and loops that never wait. `ids` are those of the whole document. */
function* checkFlow(list: readonly StepNode[], ids: ReadonlySet<string>): Generator<Problem> {
  let hints = Math.min(list.length, 5);
  for (const { path, branches, edges } of list) {
    for (const branch of branches.values()) yield* checkFlow(branch, ids);
    for (const { field, target } of edges.flatMap(({ dangling }) => dangling ?? [])) {
      const problem = ids.has(target)
        ? 'is in another list. A jump cannot enter or leave a branch, so choose a step beside this one'
        : `is not a step. ${(hints-- > 0 && didYouMean(target, [...ids])) || 'Choose one of the steps, or add it'}`;
      yield { path: [...path, ...field], message: `"${shorten(target)}" ${problem}` };
    }
  }
  const reached = reachable(list[0], ({ edges }) => edges.map(({ to }) => to));
  for (const step of list)
    if (!reached.has(step))
      yield { path: step.path, message: 'is unreachable: no step leads to it. Lead one to it, or delete it' };
  for (const [{ path }, loop] of instantLoops(list)) {
    const through = shorten(loop.map(({ id }) => id).join(', '));
    const message = `is in a loop that never waits (${through}). Put a call, wait, task or timer in it`;
    yield { path, message };
  }
}

/** One loop for each step that an instant edge leads back to. */
function instantLoops(list: readonly StepNode[]): Map<StepNode, StepNode[]> {
  const loops = new Map<StepNode, StepNode[]>();
  const seen = new Set<StepNode>();
  const trail: StepNode[] = [];
  const visit = (step: StepNode): void => {
    if (seen.has(step)) {
      if (!loops.has(step) && trail.includes(step)) loops.set(step, trail.slice(trail.indexOf(step)));
      return;
    }
    seen.add(step);
    trail.push(step);
    for (const target of instantTargetsOf(step)) if (target) visit(target);
    trail.pop();
  };
  for (const step of list) visit(step);
  return loops;
}
