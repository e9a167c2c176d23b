import { BatonflowError } from '../core/errors.ts';
import type { Tx } from './sql.ts';

const failures = new WeakSet<object>();

/** The client as the host's code gets it. Once it is no longer open it refuses statements, since the connection serves others. */
export function lentClient(client: Tx, isOpen: () => boolean, refusal: string): Tx {
  const query = (...parameters: unknown[]): unknown => {
    if (!isOpen()) return Promise.reject(new BatonflowError('invalid_transaction', refusal));
    const sent: unknown = Reflect.apply(client.query, client, parameters);
    return sent instanceof Promise ? sent.catch(noteFailure) : sent;
  };
  return new Proxy(client, { get: (target, key) => (key === 'query' ? query : Reflect.get(target, key)) });
}

/** Whether `pg` gave this error to one of the host's statements, as opposed to one that the host's code made. */
export function isFailureOfLentClient(error: unknown): boolean {
  return failures.has(error as object);
}

function noteFailure(error: unknown): never {
  if (!(error instanceof BatonflowError)) failures.add(Object(error));
  throw error;
}
