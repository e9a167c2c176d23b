import type { Pace, Steps } from '../core/async.ts';
import { mapValues } from '../core/collections.ts';
import { accessOf } from '../workflow/access.ts';
import { defineWorkflow, type Workflow } from '../workflow/define-workflow.ts';
import { tasksThatIgnoreRejection } from './check/rejections.ts';
import { toStandardSchema } from './data-schema.ts';
import { type CompiledDocument, DocumentRun, type Tracer } from './document-run.ts';
import { allSteps, buildGraph, type StepNode } from './graph.ts';
import { compileRequestFields } from './request-fields.ts';
import { runSteps } from './steps/step-types.ts';
import type { StoredDocument } from './store.ts';
import { templateOf } from './templates.ts';

const tracedRuns = new WeakMap<Workflow['run'], (tracer: Tracer) => Workflow['run']>();

/** Turns a checked document into an ordinary workflow. Long validations of its input and signals keep to `pace`. */
export function* compileDocument(document: StoredDocument, pace?: Pace): Steps<Workflow> {
  const { id, version, title, input, signals = {}, steps, format = 1 } = document;
  const graph = buildGraph(steps, []);
  const nodes = allSteps(graph);
  const ignoring = format > 1 ? yield* tasksThatIgnoreRejection(graph) : new Set();
  const compiled: CompiledDocument = {
    format,
    template: templateOf,
    ignoresRejection: (stepId) => ignoring.has(stepId),
  };
  const actions = nodes.flatMap((step) =>
    step.type?.toAction ? [[step.id, step.type.toAction(step.fields)]] : [],
  );
  const workflow = defineWorkflow<string, unknown, unknown, Record<never, never>, Record<never, never>>({
    id,
    version,
    title,
    ...accessOf(document),
    input: input && toStandardSchema(input, { isForm: format > 1, pace }),
    ...compileRequestFields(document, graph, nodes),
    signals: mapValues(signals, (schema) => schema === true || toStandardSchema(schema, { pace })),
    actions: Object.fromEntries(actions),
    run: (context) => runSteps(steps, new DocumentRun(context, compiled)),
  });
  tracedRuns.set(
    workflow.run,
    (tracer) => (context) => runSteps(steps, new DocumentRun(context, compiled, tracer)),
  );
  return { ...workflow, branchSignals: branchSignalsOf(nodes) };
}

/** The same workflow, for one run whose steps `tracer` is told of. A workflow in code is returned as it is. */
export function withTracer(workflow: Workflow, tracer: Tracer): Workflow {
  return { ...workflow, run: tracedRuns.get(workflow.run)?.(tracer) ?? workflow.run };
}

/** The signals that each branch waits for. Branches of different forks may share a name, and then share an entry. */
function branchSignalsOf(steps: readonly StepNode[]): Record<string, string[]> {
  const signals = new Map<string, string[]>();
  for (const [name, branch] of steps.flatMap(({ branches }) => [...branches])) {
    const awaited = allSteps(branch).flatMap(
      ({ fields }) => (fields.signal as string | string[] | undefined) ?? [],
    );
    signals.set(name, [...new Set([...(signals.get(name) ?? []), ...awaited])]);
  }
  return Object.fromEntries(signals);
}
