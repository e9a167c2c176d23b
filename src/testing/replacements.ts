import { mapValues } from '../core/collections.ts';
import type { Delivery } from '../core/delivery.ts';
import { BatonflowError, listNames } from '../core/errors.ts';
import { check, functionSchema } from '../core/validation.ts';
import type { Settings } from '../engine/options.ts';
import { isUndo } from '../outbox/entry.ts';
import type { Service } from '../services/define-service.ts';
import { PermanentError } from '../services/handler-errors.ts';
import type { Action, Handler, Target } from '../workflow/actions.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import type { DeferredErrors } from './deferred-errors.ts';
import type { Call, CallFilter } from './recording.ts';

/** Returns and throws as a handler does. An operation's schemas still check the payload and the result. */
// biome-ignore lint/suspicious/noExplicitAny: the replacement's own annotation says what it takes
export type Replacement = Handler<any>;

type Definitions = Pick<Settings, 'workflows' | 'services' | 'serviceContributors' | 'destinations'>;

interface Dependencies {
  /** Those that are deployed. */
  definitions(): Definitions;
  /** Each attempt is added to it. */
  calls: Call[];
  errors: DeferredErrors;
  now(): Date;
  runCallback(callback: () => unknown): unknown;
}

/** Intercepts each attempt, records it, and calls its replacement or else its own handler. */
export class Replacements {
  readonly #deps: Dependencies;
  readonly #byKey = new Map<string, Replacement>();

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  replaceAction(workflow: string, action: string, compensation: boolean, replacement: Replacement): void {
    const { workflows } = this.#deps.definitions();
    const versions = workflows.filter(({ id }) => id === workflow);
    if (versions.length === 0) {
      throw new BatonflowError(
        'workflow_not_found',
        `There is no workflow "${workflow}" in code. There are: ` +
          `${listNames(new Set(workflows.map(({ id }) => id)))}. For a document, replace the operation.`,
      );
    }
    const names = versions
      .flatMap(({ actions }) => Object.entries(actions))
      .filter(([, declared]) => !compensation || Object(declared).compensate)
      .map(([name]) => name);
    if (!names.includes(action)) {
      throw new BatonflowError(
        'invalid_target',
        `Workflow "${workflow}" has no action "${action}"${compensation ? ' with a compensation' : ''}. ` +
          `It has: ${listNames(new Set(names))}.`,
      );
    }
    this.#replace(actionKey({ workflow, action, compensation }), replacement);
  }

  replaceOperation(id: string, known: readonly string[], replacement: Replacement): void {
    if (!known.includes(id))
      throw new BatonflowError(
        'invalid_target',
        `There is no operation "${id}". There are: ${listNames(known)}.`,
      );
    this.#replace(id, replacement);
  }

  /** Returns copies of the definitions whose handlers are intercepted. */
  intercepted({ workflows, services, serviceContributors, destinations }: Definitions): Definitions {
    const handler =
      (operation: string | undefined, own: Handler): Handler =>
      (payload, delivery) =>
        this.#attempt(operation, payload, delivery, own as Replacement);
    const target = (each: Target): Target => (typeof each === 'function' ? handler(undefined, each) : each);
    const action = (each: Action | Handler): Action | Handler =>
      typeof each === 'function'
        ? handler(undefined, each)
        : { ...each, target: target(each.target), compensate: each.compensate && target(each.compensate) };
    const service = (operations: Service): Service =>
      mapValues(operations, (each) => ({
        ...each,
        handle: handler(each.id, each.handle ?? (() => this.#refuse(each.id, 'has no handler here'))),
      }));
    return {
      workflows: workflows.map((each): Workflow => ({ ...each, actions: mapValues(each.actions, action) })),
      services: services.map(service),
      serviceContributors: serviceContributors.map((contribute) => (engine) => service(contribute(engine))),
      destinations: mapValues(destinations, (destination) => ({
        deliver: (id, payload, delivery) =>
          this.#attempt(id, payload, delivery, () => {
            const url = destination.url === undefined ? undefined : new URL(destination.url);
            if (url && !loopbackHost.test(url.hostname)) this.#refuse(id, `would be sent to ${url.host}`);
            return destination.deliver(id, payload, delivery);
          }),
      })),
    };
  }

  /** `operation` is undefined for a workflow's plain function. */
  async #attempt(
    operation: string | undefined,
    payload: unknown,
    delivery: Delivery,
    own: Replacement,
  ): Promise<unknown> {
    const { headers, tenant, attempt, idempotencyKey } = delivery;
    const call: Call = {
      operation,
      workflow: headers['x-workflow-definition-id'],
      action: headers['x-workflow-step-id'],
      runId: headers['x-workflow-id'],
      compensation: isUndo(idempotencyKey),
      tenant,
      attempt,
      idempotencyKey,
      at: this.#deps.now(),
      payload,
    };
    this.#deps.calls.push(call);
    const handle = this.#byKey.get(actionKey(call)) ?? this.#byKey.get(operation ?? '') ?? own;
    try {
      call.result = await this.#deps.runCallback(() => handle(payload, delivery));
      return call.result;
    } catch (error) {
      call.error = error;
      throw error;
    }
  }

  /** Fails both the attempt and the test. */
  #refuse(operation: string, reason: string): never {
    const message = `The operation "${operation}" ${reason}. Answer it with replaceOperation.`;
    this.#deps.errors.add(new BatonflowError('invalid_target', message));
    throw new PermanentError(message);
  }

  #replace(key: string, replacement: Replacement): void {
    check(functionSchema<Replacement>(), replacement, 'invalid_argument', 'A replacement');
    this.#byKey.set(key, replacement);
  }
}

const loopbackHost = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** No operation's id holds a space. */
function actionKey({ workflow, action, compensation }: CallFilter): string {
  return `${workflow} ${action} ${compensation}`;
}
