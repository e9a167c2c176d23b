import { wrapMethods } from '../core/collections.ts';
import { BatonflowError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';

/** The owner of the calls that belong to no tenant. No tenant's id is empty. */
const host = '';

/** A call counts as at most this large, so that one which is too large is told so, and is not invited to retry. */
const maxCallBytes = 16 * limits.maxPayloadBytes;
/** Larger than any payload, so it is a file, which is never copied into the heap whole. */
const maxBufferBytes = 3 * limits.maxPayloadBytes;
const bytesPerValue = 16;
const bytesPerContainer = 48;

interface Usage {
  calls: number;
  bytes: number;
}

/**
 * Limits the calls in flight, and the memory that their arguments hold. No owner gets more than it leaves free, so one
 * alone gets half of the capacity, and each further one finds some left. On closing, it waits for the calls in flight
 * and refuses later ones.
 */
export class AdmissionControl {
  #inFlight = 0;
  #idle: Promise<void> | undefined;
  #onIdle: (() => void) | undefined;
  readonly #free: Usage = { calls: limits.maxCallsUnderWay, bytes: limits.maxBytesUnderWay };
  readonly #usage = new Map<string, Usage>();
  readonly #onOverload: (() => void) | undefined;
  #closed = false;

  constructor(onOverload?: () => void) {
    this.#onOverload = onOverload;
  }

  /** The call counts towards `owner`'s share until it ends. Throws `overloaded` if that share is used up. */
  async run<Result>(
    call: () => Promise<Result>,
    parameters: readonly unknown[] = [],
    owner: string = host,
  ): Promise<Result> {
    this.#requireOpen();
    const usage = this.#usage.get(owner) ?? { calls: 0, bytes: 0 };
    if (usage.calls >= this.#free.calls) this.#refuse('Too many calls are');
    const bytes = Math.min(estimateBytes(parameters, 0, 0), maxCallBytes);
    if (usage.bytes + bytes > this.#free.bytes) this.#refuse('Too much data is');
    if (usage.calls === 0) this.#usage.set(owner, usage);
    this.#count(usage, 1, bytes);
    this.#inFlight++;
    try {
      return await call();
    } finally {
      this.#leave();
      this.#count(usage, -1, -bytes);
      if (usage.calls === 0) this.#usage.delete(owner);
    }
  }

  /** For a call that only watches. It counts towards no limit. */
  async runUnlimited<Result>(call: () => Promise<Result>): Promise<Result> {
    this.#requireOpen();
    this.#inFlight++;
    try {
      return await call();
    } finally {
      this.#leave();
    }
  }

  /** The same methods, each called through `run`. */
  guard<Api extends object>(api: Api): Api {
    return wrapMethods(api, (call, _name, parameters) => this.run(call, parameters));
  }

  /** The same items, each read through `run`. */
  async *stream<Item>(items: AsyncIterable<Item>): AsyncGenerator<Item> {
    const source = items[Symbol.asyncIterator]();
    const next = (): Promise<IteratorResult<Item>> => this.run(() => source.next());
    for (let item = await next(); !item.done; item = await next()) yield item.value;
  }

  async close(): Promise<void> {
    this.#closed = true;
    if (this.#inFlight === 0) return;
    this.#idle ??= new Promise((resolve) => {
      this.#onIdle = resolve;
    });
    await this.#idle;
  }

  #leave(): void {
    if (--this.#inFlight === 0) this.#onIdle?.();
  }

  #count(usage: Usage, calls: number, bytes: number): void {
    usage.calls += calls;
    usage.bytes += bytes;
    this.#free.calls -= calls;
    this.#free.bytes -= bytes;
  }

  #refuse(what: string): never {
    this.#onOverload?.();
    throw new BatonflowError(
      'overloaded',
      `${what} waiting for the database, so this call did nothing. Repeat it in a moment, and make fewer at once.`,
    );
  }

  #requireOpen(): void {
    if (this.#closed) throw new BatonflowError('engine_closed', 'The engine has been closed.');
  }
}

/** Adds the approximate size of `value` to `bytes`. It scans no string, and looks into no class instance, such as a `tx`. */
function estimateBytes(value: unknown, bytes: number, depth: number): number {
  let total = bytes + bytesPerValue;
  if (typeof value === 'string') return total + value.length;
  if (typeof value !== 'object' || value === null || depth > 2 * limits.maxPayloadDepth) return total;
  total += bytesPerContainer;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length && total < maxCallBytes; index++)
      total = estimateBytes(value[index], total, depth + 1);
    return total;
  }
  if (ArrayBuffer.isView(value)) return total + Math.min(value.byteLength, maxBufferBytes);
  const prototype = Object.getPrototypeOf(value);
  if (prototype !== null && Object.getPrototypeOf(prototype) !== null) return total;
  for (const key in value) {
    if (total >= maxCallBytes) break;
    total = estimateBytes((value as Record<string, unknown>)[key], total + key.length, depth + 1);
  }
  return total;
}
