import { ApprovalPolicies } from '../approvals/policies.ts';
import { type ApprovalRecorderDependencies, approvalRecorder } from '../approvals/recorder.ts';
import { requestApproval } from '../approvals/request-approval.ts';
import { BatonflowError } from '../core/errors.ts';
import { check } from '../core/validation.ts';
import { FormRegistry } from '../forms/registry/registry.ts';
import { InputForms } from '../intake/input-forms.ts';
import { Lookups } from '../lookups/lookups.ts';
import { restartRecorder } from '../restarts/recorder.ts';
import { prepareChildRestart, type SuccessorDependencies } from '../restarts/successor.ts';
import { type ChildRecorderDependencies, childRecorder } from '../runs/children.ts';
import type { Recorder } from '../runs/recorder.ts';
import { type ChildServiceDependencies, childOperations } from '../services/child-service.ts';
import { serviceSchema } from '../services/define-service.ts';
import { Operations, usesOf } from '../services/operations.ts';
import { type IngressDependencies, signalIngress } from '../services/signal-ingress.ts';
import { TaskDefinitions } from '../tasks/definitions/definitions.ts';
import { TaskHooks } from '../tasks/hooks/hooks.ts';
import { internalRunRecorder } from '../tasks/shared/internal-run.ts';
import { type SharedServiceDependencies, sharedTaskOperations } from '../tasks/shared/service.ts';
import { waiterRecorder } from '../tasks/shared/waiters.ts';
import { taskRecorder } from '../tasks/workflow/recorder.ts';
import { describeWorkflow, type Workflow } from '../workflow/define-workflow.ts';
import type { ActionPlan, CompositeAction, Program } from '../workflow/program.ts';
import { CompositionCheck } from './composition-check.ts';
import type { Engine } from './engine.ts';
import type { Settings } from './options.ts';

/** The built-in recorders and services are created before the components that they use, and look those up on each call. */
type LateDependencies = ReturnType<Parameters<typeof taskRecorder>[0]> &
  ApprovalRecorderDependencies &
  ChildRecorderDependencies &
  ChildServiceDependencies &
  SuccessorDependencies &
  SharedServiceDependencies &
  IngressDependencies & { engine: Engine };

/** The definitions, checked against each other. */
export interface Composition {
  programs: Program[];
  toProgram(workflow: Workflow, byTenant: boolean): Program;
  compositionCheck: CompositionCheck;
  operations: Operations;
  forms: FormRegistry;
  inputForms: InputForms;
  taskDefinitions: TaskDefinitions;
  approvalPolicies: ApprovalPolicies;
  recorders: ReadonlyMap<string, Recorder>;
}

/** Touches no database, so that a wrong configuration writes nothing. `later` works once the engine is wired. */
export async function compose(settings: Settings, later: () => LateDependencies): Promise<Composition> {
  const forms = await FormRegistry.of(settings.forms, {
    canEncrypt: settings.encryption !== undefined,
    lookups: new Lookups(settings.lookups),
  });
  const taskTypes = settings.taskDefinitions.map(({ taskType }) => taskType);
  const taskHooks = new TaskHooks(settings.taskHooks, taskTypes);
  const taskDefinitions = new TaskDefinitions(settings.taskDefinitions, forms, taskHooks);
  const recorders = [
    // These two come first, since the tasks of an approval move its row.
    restartRecorder as Recorder,
    approvalRecorder(later) as Recorder,
    taskRecorder(later) as Recorder,
    childRecorder(later) as Recorder,
    waiterRecorder(later) as Recorder,
    internalRunRecorder(later) as Recorder,
    ...settings.recorders,
  ];
  requireUnique('recorder', recorders, ({ name }) => `"${name}"`);
  requireUnique("recorders' action", recorders.flatMap(actionsOf), (action) => `"${action}"`);
  requireUnique('workflow', settings.workflows, ({ id, version }) => `"${id}" v${version}`);

  const contributed = settings.serviceContributors.map((contribute) => {
    const service = contribute(() => later().engine);
    return check(serviceSchema, service, 'invalid_configuration', "A service contributor's service");
  });
  const services = [
    signalIngress(later),
    childOperations(later, (...given) => prepareChildRestart(later(), ...given)),
    sharedTaskOperations(later),
    ...settings.services,
    ...contributed,
  ];
  const operations = new Operations(services, settings.destinations, settings.resolveTarget);
  const compositionCheck = new CompositionCheck(operations, settings.validators, {
    actions: recorders.flatMap(actionsOf),
    subjectKinds: recorders.flatMap(({ subject }) => subject?.kind ?? []),
  });
  const faults = settings.workflows.flatMap((workflow) => {
    const { id, version } = workflow;
    const uses = usesOf(workflow);
    return compositionCheck.check({ id, version, scope: 'system', source: 'code', uses, tasks: [] }).faults;
  });
  if (faults.length > 0) {
    const code = faults.some(({ step }) => step) ? 'invalid_target' : 'invalid_configuration';
    throw new BatonflowError(code, faults.map(({ message }) => message).join('\n'));
  }

  const toProgram = (workflow: Workflow, byTenant: boolean): Program =>
    assemble(workflow, operations.plan(workflow, byTenant), recorders);
  return {
    programs: settings.workflows.map((workflow) => toProgram(workflow, false)),
    toProgram,
    compositionCheck,
    operations,
    forms,
    inputForms: await InputForms.of(settings.workflows, settings.encryption !== undefined, forms.lookups),
    taskDefinitions,
    approvalPolicies: await ApprovalPolicies.of(settings.approvalPolicies),
    recorders: new Map(recorders.map((recorder) => [recorder.name, recorder])),
  };
}

/** The `later` for as long as there is no engine. */
export function refuseEarlyUse(): never {
  throw new BatonflowError(
    'invalid_configuration',
    'A service contributor may ask for the engine only in a handler.',
  );
}

function requireUnique<Item>(kind: string, items: readonly Item[], nameOf: (item: Item) => string): void {
  const names = items.map(nameOf);
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated) throw new BatonflowError('invalid_configuration', `The ${kind} ${repeated} is given twice.`);
}

function assemble(
  workflow: Workflow,
  actions: Map<string, ActionPlan>,
  recorders: readonly Recorder[],
): Program {
  const refuse = (problem: string): BatonflowError =>
    new BatonflowError('invalid_configuration', `${describeWorkflow(workflow)} ${problem}.`);
  const subjectEvents = new Map<string, readonly string[]>();
  const compositeActions = new Map<string, CompositeAction>();
  for (const recorder of recorders) {
    const { name, subject } = recorder;
    const taken = actionsOf(recorder).find((action) => actions.has(action));
    if (taken) throw refuse(`declares the action "${taken}", which is built in`);
    for (const action of recorder.actions)
      actions.set(action, {
        mode: 'record',
        recorder: name,
        label: (payload) => recorder.label?.(action, payload),
        toStored: recorder.toStored,
      });
    for (const entry of Object.entries(recorder.compositeActions ?? {})) compositeActions.set(...entry);
    if (!subject) continue;
    const reserved = Object.keys(workflow.signals).find((signal) => signal.startsWith(`${subject.kind}:`));
    if (reserved)
      throw refuse(`declares the signal "${reserved}", but no signal may start with "${subject.kind}:"`);
    subjectEvents.set(subject.kind, subject.events);
  }
  // An action of this name may be older than the built-in one, and then keeps its place.
  if (!actions.has('requestApproval')) compositeActions.set('requestApproval', requestApproval);
  return { workflow, actions, compositeActions, subjectEvents };
}

function actionsOf({ actions, compositeActions = {} }: Recorder): string[] {
  return [...actions, ...Object.keys(compositeActions)];
}
