import { inSlices, type Pace, type Steps } from '../../core/async.ts';
import { groupBy } from '../../core/collections.ts';
import { EvaluationBudget, neutralLocale } from '../../expressions/environment.ts';
import type { Reference } from '../../expressions/interpreter.ts';
import { templateParser } from '../../expressions/template.ts';
import { decisionOf, type FormDecision } from '../../forms/decision.ts';
import { optionsOf, rootFieldOf } from '../../forms/field.ts';
import type { Form } from '../../forms/form.ts';
import { attempt, listOf, objectOf } from '../../forms/json.ts';
import type { Problem } from '../../yaml/problems.ts';
import { expressionRoots } from '../document-run.ts';
import { allSteps, reachable, type StepNode, stepAfter, successorsOf } from '../graph.ts';
import type { Fields, StepCheckDependencies } from '../steps/step-type.ts';
import { templateOf } from '../templates.ts';
import { templatesOf } from './expressions.ts';

/** A step's use of `steps.<id>`, with the keys that follow. */
interface OutputRead {
  id: string | undefined;
  keys: string[];
  reader: StepNode;
  /** The reader's field that holds the expression. */
  field: unknown;
}

/** A rejection that would go unnoticed: nothing reads it, or it reaches a call or dispatch that an approval does too. */
interface IgnoredRejection {
  sharedStep?: string;
}

/** The values of a form's deciding field. */
interface DecisionValues extends FormDecision {
  others: unknown[];
}

/** The fields through which a step acts on what it reads. */
const actingFields: unknown[] = ['cases', 'payload', 'headers'];
const maxValuesTried = 10;

/** An approval has no payload, so only its `outcome` tells a yes from a no. */
const approvalDecision: DecisionValues = { field: '', approve: true, others: [false] };

/** Finds deciding tasks whose outcome nothing reads. The document must have passed every other check. */
export async function checkOutcomes(
  graph: readonly StepNode[],
  { formOfType, pace }: Pick<StepCheckDependencies, 'formOfType'> & { pace: Pace },
): Promise<Problem[]> {
  const analysis = await inSlices(RejectionAnalysis.of(graph), pace);
  const byType = new Map<unknown, Form | undefined>();
  const problems: Problem[] = [];
  for (const task of allSteps(graph).filter(isTask)) {
    const { form: inline, taskType } = task.fields;
    if (task.fields.type === 'approval') {
      const problem = await pace(() => outcomeProblem(task, approvalDecision, analysis));
      if (problem) problems.push(problem);
      continue;
    }
    if (!inline && !byType.has(taskType)) byType.set(taskType, await formOfType(taskType as string));
    const form = inline ? ({ uiSchema: {}, defaultValues: {}, ...inline } as Form) : byType.get(taskType);
    const problem = form && (await pace(() => outcomeProblem(task, decisionValuesOf(form), analysis)));
    if (problem) problems.push(problem);
  }
  return problems;
}

/** The ids of the tasks whose rejection would go unnoticed, whatever their forms. */
export function* tasksThatIgnoreRejection(graph: readonly StepNode[]): Steps<Set<unknown>> {
  const ignoring = new Set<unknown>();
  let analysis: RejectionAnalysis | undefined;
  for (const task of allSteps(graph).filter(isTask)) {
    analysis ??= yield* RejectionAnalysis.of(graph);
    if (analysis.ignoredAfter(task)) ignoring.add(task.id);
    yield;
  }
  return ignoring;
}

function decisionValuesOf(form: Form): DecisionValues | undefined {
  const decision = decisionOf(form);
  if (!decision) return undefined;
  const values = optionsOf(rootFieldOf(form).child(decision.field));
  const others = values.filter((value) => value !== decision.approve).slice(0, maxValuesTried);
  return { ...decision, others };
}

function outcomeProblem(
  task: StepNode,
  decision: DecisionValues | undefined,
  analysis: RejectionAnalysis,
): Problem | undefined {
  const { path, id, fields } = task;
  if (decision && fields.key !== undefined)
    return {
      path: [...path, 'key'],
      message: 'cannot be given, since the form has a decision. Each run needs its own',
    };
  if (decision?.approve === undefined && fields.onRejection !== undefined) {
    const message =
      'needs a form that says which answer approves. In YAML, that is a boolean "approved", or "ui:decision"';
    return { path: [...path, 'onRejection'], message };
  }
  const call = analysis.callBeforeFailure(task);
  if (call) {
    const message = `goes on to "${fields.onRejection}", so an approved request would fail. Put a step that finishes the request after it. In YAML, its type is "complete"`;
    return { path: call.path, message };
  }
  const ignored = decision && analysis.ignoredAfter(task, decision);
  if (!ignored) return undefined;
  const where = ignored.sharedStep ? ` before "${ignored.sharedStep}"` : '';
  if (decision.approve === undefined) {
    const advice = `Add a condition on the answer. In YAML, read steps.${id}.payload.${decision.field} in a decision step${where}`;
    return { path, message: `goes on in the same way whatever is chosen. ${advice}` };
  }
  const advice = `steps.${id}.outcome, which is "approved" or "rejected", in a decision step${where}`;
  const message =
    fields.onRejection === undefined
      ? `goes on as if approved when it is rejected. Choose what follows a rejection. In YAML, add onRejection, or branch on ${advice}`
      : `goes on to "${ignored.sharedStep}" after a rejection, as after an approval. End the request on the way that a rejection takes. ` +
        `In YAML, end the steps of onRejection with a "fail", or a "complete" outside any fork, or read ${advice}`;
  return { path, message };
}

/** Follows the graph after an approval and after a rejection, to see whether the document tells them apart. */
class RejectionAnalysis {
  readonly #conditionOf = templateParser(expressionRoots);
  readonly #reads: Map<string | undefined, OutputRead[]>;
  readonly #byId: Map<unknown, StepNode>;

  static *of(graph: readonly StepNode[]): Steps<RejectionAnalysis> {
    const steps = allSteps(graph);
    const reads: OutputRead[] = [];
    for (const reader of steps) {
      for (const { text, path } of templatesOf(reader)) {
        for (const {
          root,
          path: [id, ...keys],
        } of templateOf(text).references)
          if (root === 'steps') reads.push({ id, keys, reader, field: path[reader.path.length] });
        yield;
      }
    }
    return new RejectionAnalysis(steps, reads);
  }

  private constructor(steps: readonly StepNode[], reads: readonly OutputRead[]) {
    this.#reads = groupBy(reads, ({ id }) => id);
    this.#byId = new Map(steps.map((step) => [step.id, step]));
  }

  /** Without `answers`, reading any field of the answer counts as reading the outcome. */
  ignoredAfter(task: StepNode, answers?: DecisionValues): IgnoredRejection | undefined {
    const decidingField = answers?.field;
    const { onRejection } = task.fields;
    const reads = this.#outcomeReads(task, decidingField);
    if (onRejection === undefined && reads.length === 0) return {};
    const informed = new Set(
      reads
        .filter(({ field }) => actingFields.includes(field))
        .filter(({ reader, keys }) => !usesService(reader) || isExplicit(keys))
        .map(({ reader }) => reader),
    );
    const pathAfter = (outcome: string, value: unknown): Set<StepNode> => {
      const given = { outcome, payload: value === undefined ? {} : { [decidingField as string]: value } };
      const isRejected = outcome !== 'approved';
      return reachable((isRejected && this.#byId.get(onRejection)) || stepAfter(task), (step) => {
        if (step === task) return [];
        if (step.fields.type === 'decision' && informed.has(step))
          return this.#decisionTargets(step, task, given) ?? (isRejected ? [] : successorsOf(step));
        // A rejection may be sent on to someone who can overrule it.
        if (isRejected && onRejection !== undefined && this.#isDecidingTask(step)) return [];
        return successorsOf(step);
      });
    };
    const approved = pathAfter('approved', answers?.approve);
    // Without a value that approves, each is a choice, and any decision step that reads it will do.
    const rejections = answers?.approve === undefined ? [undefined] : answers.others;
    // An approval that expires or is canceled takes onRejection too.
    const outcomes =
      task.fields.type === 'approval' && onRejection !== undefined
        ? ['rejected', 'expired', 'canceled', 'completed']
        : ['rejected'];
    const shared = rejections
      .flatMap((value) => outcomes.flatMap((outcome) => [...pathAfter(outcome, value)]))
      .find((step) => usesService(step) && approved.has(step) && !informed.has(step));
    return shared && { sharedStep: shared.id };
  }

  /** The call that an approval makes just before it runs on into the `fail` that is meant for a rejection. */
  callBeforeFailure(task: StepNode): StepNode | undefined {
    const failure = this.#byId.get(task.fields.onRejection);
    if (failure?.fields.type !== 'fail') return undefined;
    const approved = reachable(stepAfter(task), successorsOf);
    return [...approved].find((step) => usesService(step) && stepAfter(step) === failure);
  }

  /**
   * Where a decision step goes after this answer. A case that does not read the task may hold or not. Undefined if one
   * reads it together with something else, since its author has then thought of the outcome.
   */
  #decisionTargets(decision: StepNode, task: StepNode, answer: Fields): (StepNode | undefined)[] | undefined {
    const targets: (StepNode | undefined)[] = [];
    for (const { when, next } of listOf(decision.fields.cases).map(objectOf)) {
      const template = this.#conditionOf(String(when));
      const { references } = template;
      const own = references.filter(({ root, path }) => root === 'steps' && path[0] === task.id);
      const isKnown = ({ path: [, ...keys] }: Reference): boolean =>
        isExplicit(keys) && keys.reduce<unknown>((value, key) => objectOf(value)[key], answer) !== undefined;
      if (own.length > 0 && own.every(isKnown) && own.length === references.length) {
        const values = { steps: { [task.id as string]: answer } };
        const environment = { values, now: new Date(0), budget: new EvaluationBudget(), ...neutralLocale };
        const holds = attempt(() => template.condition(environment));
        if (holds === undefined) return undefined;
        if (holds) return [...targets, this.#byId.get(next)];
      } else if (references.some(({ root, path }) => root === 'steps' && this.#mayHoldOutcome(task, path)))
        return undefined;
      else targets.push(this.#byId.get(next));
    }
    return [...targets, stepAfter(decision)];
  }

  #mayHoldOutcome(task: StepNode, [id, ...keys]: readonly string[]): boolean {
    return id === task.id ? holdsOutcome(keys, undefined) : this.#byId.get(id)?.fields.type === 'fork';
  }

  /** A fork's result may hold the outcome too, if a branch completes with it. */
  #outcomeReads(task: StepNode, decidingField: string | undefined): OutputRead[] {
    const isApproval = task.fields.type === 'approval';
    const reads = (this.#reads.get(task.id) ?? []).filter(({ keys }) =>
      isApproval ? (keys[0] ?? 'outcome') === 'outcome' : holdsOutcome(keys, decidingField),
    );
    const isBranchResult = ({ reader }: OutputRead): boolean => reader.fields.type === 'complete';
    if (task.fields.onRejection === undefined && !reads.some(isBranchResult)) return reads;
    for (let fork = task.fork; fork; fork = fork.fork)
      reads.push(...(this.#reads.get(fork.id) ?? []).filter(({ field }) => field === 'cases'));
    return reads;
  }

  #isDecidingTask(step: StepNode): boolean {
    const { id, fields } = step;
    const isBranchedOn = (this.#reads.get(id) ?? []).some(({ field }) => field === 'cases');
    return isTask(step) && (fields.onRejection !== undefined || isBranchedOn);
  }
}

function holdsOutcome([part, key]: string[], field: string | undefined): boolean {
  if (part === 'payload') return key === undefined || field === undefined || key === field;
  return part === undefined || part === 'outcome' || part === 'votes';
}

/** A service that is handed the whole answer most likely wants its other fields. */
function isExplicit([part, key]: string[]): boolean {
  return part === 'outcome' || (part === 'payload' && key !== undefined);
}

function usesService({ type }: StepNode): boolean {
  return type?.toAction !== undefined;
}

function isTask({ fields }: StepNode): boolean {
  return fields.type === 'task' || fields.type === 'approval';
}
