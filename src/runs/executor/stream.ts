import type { Queryable, Transaction } from '../../database/types.ts';
import type { Transition } from './transition.ts';

/** Adds rows of its own to the commit of any transition. */
export interface TransitionStream {
  /** While false, transitions may be committed without it, and so without a transaction. */
  isListening(db: Queryable): Promise<boolean>;
  /** The transitions' runs are written, and held by `tx`. It must call `writeEffects`, which writes the rest. */
  recordTransitions(
    tx: Transaction,
    transitions: readonly Transition[],
    writeEffects: () => Promise<void>,
  ): Promise<void>;
}
