import { z } from 'zod';
import type { Delivery } from '../core/delivery.ts';
import { BatonflowError, listNames } from '../core/errors.ts';
import { check, functionSchema } from '../core/validation.ts';
import { isUndo } from '../outbox/entry.ts';
import type { Handler } from '../workflow/actions.ts';
import type { Workflow } from '../workflow/define-workflow.ts';

/** Answers and throws as a handler does. An operation's schemas still check the payload and the result. */
// biome-ignore lint/suspicious/noExplicitAny: the replacement's own annotation says what it takes
export type Replacement = Handler<any>;

/** One attempt. */
export interface Call {
  /** Missing for a workflow's plain function. */
  operation?: string;
  /** These three are missing for an entry that `outbox.enqueue` wrote. */
  workflow?: string;
  action?: string;
  runId?: string;
  /** True when it undoes the action. */
  compensation: boolean;
  tenant: string;
  attempt: number;
  idempotencyKey: string;
  /** By the test's clock. */
  at: Date;
  payload: unknown;
  result?: unknown;
  /** What it threw. */
  error?: unknown;
}

export type CallFilter = Partial<
  Pick<Call, 'operation' | 'workflow' | 'action' | 'runId' | 'tenant' | 'compensation'>
>;

const filterSchema = z
  .strictObject({
    operation: z.string(),
    workflow: z.string(),
    action: z.string(),
    runId: z.string(),
    tenant: z.string(),
    compensation: z.boolean(),
  })
  .partial();

/** Chooses who answers each attempt, and records it. */
export class Replacements {
  readonly #workflows: readonly Workflow[];
  readonly #nowMs: () => number;
  readonly #byKey = new Map<string, Replacement>();
  readonly #calls: Call[] = [];

  constructor(workflows: readonly Workflow[], nowMs: () => number) {
    this.#workflows = workflows;
    this.#nowMs = nowMs;
  }

  replaceAction(workflow: string, action: string, compensation: boolean, replacement: Replacement): void {
    const versions = this.#workflows.filter(({ id }) => id === workflow);
    if (versions.length === 0) {
      throw new BatonflowError(
        'workflow_not_found',
        `There is no workflow "${workflow}" in code. There are: ` +
          `${listNames(new Set(this.#workflows.map(({ id }) => id)))}. For a document, replace the operation.`,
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
    if (!known.includes(id)) {
      throw new BatonflowError(
        'invalid_target',
        `There is no operation "${id}". There are: ${listNames(known)}.`,
      );
    }
    this.#replace(id, replacement);
  }

  calls(filter: CallFilter = {}): Call[] {
    const wanted = Object.entries(check(filterSchema, filter, 'invalid_argument', 'The filter of calls'));
    return this.#calls.filter((call) =>
      wanted.every(([field, value]) => value === undefined || call[field as keyof Call] === value),
    );
  }

  async answer(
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
      at: new Date(this.#nowMs()),
      payload,
    };
    this.#calls.push(call);
    const handle = this.#byKey.get(actionKey(call)) ?? this.#byKey.get(operation ?? '') ?? own;
    try {
      call.result = await handle(payload, delivery);
      return call.result;
    } catch (error) {
      call.error = error;
      throw error;
    }
  }

  #replace(key: string, replacement: Replacement): void {
    this.#byKey.set(
      key,
      check(functionSchema<Replacement>(), replacement, 'invalid_argument', 'A replacement'),
    );
  }
}

/** No operation's id holds a space. */
function actionKey({ workflow, action, compensation }: CallFilter): string {
  return `${workflow} ${action} ${compensation}`;
}
