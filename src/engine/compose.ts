import { BatonflowError } from '../core/errors.ts';
import { FormRegistry } from '../forms/registry.ts';
import type { Destination } from '../outbox/entry.ts';
import { Catalog } from '../runs/catalog.ts';
import type { SideEffectRecorder } from '../runs/recorder.ts';
import { operationDestination } from '../services/destination.ts';
import { Operations } from '../services/operations.ts';
import { TaskDefinitions } from '../tasks/definitions.ts';
import { taskRecorder } from '../tasks/recorder.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import { describeWorkflow, type Program } from '../workflow/program.ts';
import type { Settings } from './options.ts';

/** The definitions, checked against each other. */
export interface Composition {
  catalog: Catalog;
  forms: FormRegistry;
  taskDefinitions: TaskDefinitions;
  recorders: ReadonlyMap<string, SideEffectRecorder>;
  destinations: ReadonlyMap<string, Destination>;
}

/** Touches no database, so that a wrong configuration writes nothing. */
export async function compose(settings: Settings): Promise<Composition> {
  const forms = await FormRegistry.of(settings.forms);
  const taskDefinitions = new TaskDefinitions(settings.taskDefinitions, forms);
  const recorders: SideEffectRecorder[] = [taskRecorder(taskDefinitions, forms)];
  const operations = new Operations(settings.services);
  const catalog = new Catalog(
    settings.workflows.map((workflow) => toProgram(workflow, operations, recorders)),
  );
  return {
    catalog,
    forms,
    taskDefinitions,
    recorders: new Map(recorders.map((recorder) => [recorder.name, recorder])),
    destinations: new Map(
      operations.all().map((operation) => [operation.id, operationDestination(operation)]),
    ),
  };
}

function toProgram(
  workflow: Workflow,
  operations: Operations,
  recorders: readonly SideEffectRecorder[],
): Program {
  const refuse = (problem: string): BatonflowError =>
    new BatonflowError('invalid_configuration', `${describeWorkflow(workflow)} ${problem}.`);
  const actions = operations.plan(workflow);
  const subjectEvents = new Map<string, readonly string[]>();
  for (const { name, actions: builtIns, subject } of recorders) {
    for (const action of builtIns) {
      if (actions.has(action)) throw refuse(`declares the action "${action}", which is built in`);
      actions.set(action, { mode: 'record', recorder: name });
    }
    if (!subject) continue;
    const reserved = Object.keys(workflow.signals).find((signal) => signal.startsWith(`${subject.kind}:`));
    if (reserved)
      throw refuse(`declares the signal "${reserved}", but no signal may start with "${subject.kind}:"`);
    subjectEvents.set(subject.kind, subject.events);
  }
  return { workflow, actions, subjectEvents };
}
