import { setImmediate } from 'node:timers';
import { promiseHooks } from 'node:v8';
import { StepPromise } from './step-promise.ts';

/**
 * Gives a workflow one turn of the event loop to itself. `begin` hands it an outcome, every continuation
 * that follows from it runs, and then `end` is called. Nothing else runs between two adjacent immediates.
 */
export function takeTurn(begin: () => void, end: () => void): Promise<void> {
  return new Promise((resolve) => {
    let stopWatching: () => void;
    setImmediate(() => {
      stopWatching = promiseHooks.onInit(markHandled) as () => void;
      begin();
    });
    setImmediate(() => {
      stopWatching();
      end();
      resolve();
    });
  });
}

let marking = false;

/**
 * A workflow may start an async helper and await it some steps later. If the helper fails meanwhile, Node
 * would end the process over an unhandled rejection, and every worker that replayed the run after it.
 */
function markHandled(promise: Promise<unknown>): void {
  if (marking || Object.getPrototypeOf(promise) === StepPromise.prototype) return;
  marking = true;
  try {
    Promise.prototype.then.call(promise, undefined, ignore);
  } finally {
    marking = false;
  }
}

function ignore(): void {}
