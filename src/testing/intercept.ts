import { mapValues } from '../core/collections.ts';
import type { Delivery } from '../core/delivery.ts';
import type { Settings } from '../engine/options.ts';
import type { Service } from '../services/define-service.ts';
import type { Action, Handler, Target } from '../workflow/actions.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import type { Replacement } from './replacements.ts';

export interface Interceptor {
  /** `operation` is undefined for a workflow's plain function. */
  answer(operation: string | undefined, payload: unknown, delivery: Delivery, own: Replacement): unknown;
  /** Stands in for an operation that has neither a handler nor a destination. */
  unanswered(operation: string): never;
}

type Definitions = Pick<Settings, 'workflows' | 'services' | 'serviceContributors' | 'destinations'>;

/** Copies of the definitions, in which every attempt passes through `interceptor`. */
export function intercept(given: Definitions, { answer, unanswered }: Interceptor): Definitions {
  const handler =
    (operation: string | undefined, own: Handler): Handler =>
    (payload, delivery) =>
      answer(operation, payload, delivery, own as Replacement);
  const target = (each: Target): Target => (typeof each === 'function' ? handler(undefined, each) : each);
  const action = (each: Action | Handler): Action | Handler =>
    typeof each === 'function'
      ? handler(undefined, each)
      : { ...each, target: target(each.target), compensate: each.compensate && target(each.compensate) };
  const service = (operations: Service): Service =>
    mapValues(operations, (operation) => ({
      ...operation,
      handle: handler(operation.id, operation.handle ?? (() => unanswered(operation.id))),
    }));

  return {
    workflows: given.workflows.map(
      (each): Workflow => ({ ...each, actions: mapValues(each.actions, action) }),
    ),
    services: given.services.map(service),
    serviceContributors: given.serviceContributors.map(
      (contribute) => (engine) => service(contribute(engine)),
    ),
    destinations: mapValues(given.destinations, (destination) => ({
      deliver: (id, payload, delivery) =>
        answer(id, payload, delivery, () => destination.deliver(id, payload, delivery)),
    })),
  };
}
