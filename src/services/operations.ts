import type { Delivery } from '../core/delivery.ts';
import { BatonflowError } from '../core/errors.ts';
import { capRetryPolicy, retryPolicy } from '../core/retry-policy.ts';
import { type Action, call, type Operation, type Target } from '../workflow/actions.ts';
import { describeWorkflow, type Workflow } from '../workflow/define-workflow.ts';
import type { ActionPlan, WorkflowPlan } from '../workflow/program.ts';
import type { Service } from './define-service.ts';

/** Returns the id of the operation that a target stands for, such as a renamed one, or nothing to keep the target. */
export type TargetResolver = (target: string) => string | undefined;

/** Delivers a service's entries to where that service lives. It returns and throws as a handler does. */
export interface OutboxDestination {
  /** Where it sends. The test kit refuses to use one that is not on this machine. */
  readonly url?: string;
  deliver(target: string, payload: unknown, delivery: Delivery): unknown;
}

/** With the usual backoff, 11 attempts outlast an outage of ten minutes, and 20 one of three quarters of an hour. */
export const defaultAttempts = { call: 11, dispatch: 20, compensation: 20 } as const;

/** Every operation that this process has, by target id. */
export class Operations {
  readonly #shared = new Map<string, Operation>();
  /** The operations made from workflows' plain functions. */
  readonly #inline: Operation[] = [];
  readonly #destinations: ReadonlyMap<string, OutboxDestination>;
  readonly #resolveTarget: TargetResolver | undefined;

  constructor(
    services: readonly Service[],
    destinations: Record<string, OutboxDestination>,
    resolveTarget?: TargetResolver,
  ) {
    for (const operation of services.flatMap((service) => Object.values(service))) {
      for (const id of idsOf(operation)) {
        if (this.#shared.has(id))
          throw new BatonflowError('invalid_configuration', `The operation "${id}" is given twice.`);
        this.#shared.set(id, operation);
      }
    }
    this.#destinations = new Map(Object.entries(destinations));
    this.#resolveTarget = resolveTarget;
    for (const name of this.#destinations.keys()) {
      if (this.shared.some(({ service }) => service === name)) continue;
      const message = `The destination "${name}" is named after none of the services.`;
      throw new BatonflowError('invalid_configuration', message);
    }
  }

  get shared(): Operation[] {
    return [...new Set(this.#shared.values())];
  }

  /** Those that this process can deliver to. */
  get deliverable(): Operation[] {
    return [...this.shared.filter((operation) => this.isDeliverable(operation)), ...this.#inline];
  }

  destinationOf({ service }: Operation): OutboxDestination | undefined {
    return this.#destinations.get(service);
  }

  isDeliverable(operation: Operation): boolean {
    return operation.handle !== undefined || this.#destinations.has(operation.service);
  }

  find(target: string): Operation | undefined {
    return this.#shared.get(this.#resolveTarget?.(target) ?? target);
  }

  /** Resolves the workflow's actions to operations. The composition check says more about one that has none. */
  plan(workflow: Workflow, byTenant: boolean): Map<string, ActionPlan> {
    const plans = new Map<string, ActionPlan>();
    for (const [name, { mode, target, compensate, attempts, onExhausted }] of actionsOf(workflow)) {
      const operation = this.#resolve(workflow, name, target);
      const undo = compensate === undefined ? undefined : this.#resolve(workflow, name, compensate, ':undo');
      const asked = retryPolicy(defaultAttempts[mode], operation.attempts, attempts);
      const policy = byTenant
        ? capRetryPolicy(retryPolicy(defaultAttempts[mode], operation.attempts), asked)
        : asked;
      policy.hasUndo = undo !== undefined;
      if (onExhausted === 'stall') policy.stallsRun = true;
      plans.set(name, {
        mode,
        route: { target: operation.id, policy },
        compensate: undo && {
          target: undo.id,
          policy: retryPolicy(defaultAttempts.compensation, undo.attempts),
        },
      });
    }
    return plans;
  }

  #resolve(workflow: Workflow, action: string, target: Target, suffix = ''): Operation {
    if (typeof target === 'function') {
      // No service's name holds an "@", and the version keeps a run with the function that it started with.
      const service = `${workflow.id}@${workflow.version}`;
      const operation = { id: `${service}.${action}${suffix}`, service, handle: target, attempts: {} };
      this.#inline.push(operation);
      return operation;
    }
    const operation = this.find(idOf(target));
    if (operation) return operation;
    throw new BatonflowError(
      'invalid_target',
      `${describeWorkflow(workflow)}, step "${action}": the target "${idOf(target)}" is gone.`,
    );
  }
}

export function idsOf({ id, formerIds = [] }: Operation): string[] {
  return [id, ...formerIds];
}

function idOf(target: Operation | string): string {
  return typeof target === 'string' ? target : target.id;
}

function actionsOf({ actions }: Workflow): [string, Action][] {
  return Object.entries(actions).map(([name, action]) => [
    name,
    typeof action === 'function' ? call(action) : action,
  ]);
}

/** The services that a workflow in code uses. Its plain functions are its own, and need no check. */
export function usesOf(workflow: Workflow): WorkflowPlan['uses'] {
  return actionsOf(workflow).flatMap(([step, { mode, target, compensate }]) => {
    const uses = [
      [mode, target],
      ['compensation', compensate],
    ] as const;
    return uses.flatMap(([kind, used]) =>
      used === undefined || typeof used === 'function' ? [] : { step, kind, target: idOf(used) },
    );
  });
}

/** What is wrong with a workflow's use of a target, as the end of a sentence about that target. */
export function problemWith(
  operations: Operations,
  { step, kind, target }: WorkflowPlan['uses'][number],
  plan: Pick<WorkflowPlan, 'scope' | 'uses'>,
): string | undefined {
  const operation = operations.find(target);
  if (!operation) return "is in none of the engine's services";
  const openTo = plan.scope === 'system' || operation.openToTenants;
  if (!openTo) return "is not open to tenants' documents";
  if (openTo !== true) {
    const undone = plan.uses.find((use) => use.step === step && use.kind !== 'compensation')?.target;
    const original = operations.find(undone ?? '');
    const fits =
      kind === 'compensation' && original !== undefined && original === operations.find(openTo.undoes);
    if (!fits) return `is open to tenants' documents only as the compensation of "${openTo.undoes}"`;
  }
  if (operation.oneWay) return `is one-way, and a ${kind} needs an acknowledgement`;
  if (kind !== 'call' && operation.result) return `returns a result, which a ${kind} would drop`;
  if (kind !== 'call' && !takesOnePayload(operation))
    return `does not take exactly one payload, as a ${kind} needs`;
  if (operations.isDeliverable(operation)) return undefined;
  return `has no handler, and there is no destination for the service "${operation.service}"`;
}

/** A handler's parameters are the payload and the delivery. */
function takesOnePayload({ payload, handle }: Operation): boolean {
  return payload !== false && (handle?.length ?? 0) <= 2;
}
