import { BatonflowError, listNames } from '../core/errors.ts';
import { retryPolicy } from '../core/retry-policy.ts';
import { type Action, call, type Operation, type Target } from '../workflow/actions.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import { type ActionPlan, describeWorkflow } from '../workflow/program.ts';
import type { Service } from './define-service.ts';

const defaultAttempts = { call: 3, dispatch: 20, compensation: 20 };

/** Every operation that this process has, by target id. */
export class Operations {
  readonly #shared = new Map<string, Operation>();
  readonly #private: Operation[] = [];

  constructor(services: readonly Service[]) {
    for (const operation of services.flatMap((service) => Object.values(service))) {
      if (this.#shared.has(operation.id)) {
        throw new BatonflowError('invalid_configuration', `The operation "${operation.id}" is given twice.`);
      }
      this.#shared.set(operation.id, operation);
    }
  }

  all(): Operation[] {
    return [...this.#shared.values(), ...this.#private];
  }

  /** Resolves the workflow's actions to operations, and refuses one that has none. */
  plan(workflow: Workflow): Map<string, ActionPlan> {
    const plans = new Map<string, ActionPlan>();
    for (const [name, declared] of Object.entries(workflow.actions)) {
      const action: Action = typeof declared === 'function' ? call(declared) : declared;
      const operation = this.#resolve(workflow, name, action.target);
      const undo =
        action.compensate === undefined
          ? undefined
          : this.#resolve(workflow, name, action.compensate, ':undo');
      plans.set(name, {
        mode: action.mode,
        route: {
          target: operation.id,
          policy: retryPolicy(defaultAttempts[action.mode], operation.attempts, action.attempts),
        },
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
      const operation = {
        id: `${workflow.id}@${workflow.version}.${action}${suffix}`,
        handle: target,
        attempts: {},
      };
      this.#private.push(operation);
      return operation;
    }
    const id = typeof target === 'string' ? target : target.id;
    const operation = this.#shared.get(id);
    if (operation) return operation;
    throw new BatonflowError(
      'invalid_target',
      `${describeWorkflow(workflow)}, action "${action}": the target "${id}" is in none of the engine's services. ` +
        `They have: ${listNames(this.#shared.keys())}.`,
    );
  }
}
