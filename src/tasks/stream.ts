import type { Queryable, Transaction } from '../database/types.ts';
import type { Change } from './change.ts';

export type WrittenChange = Pick<Change, 'task' | 'entries' | 'origin'>;

/** Adds rows of its own to the commit of any change of a task's state. */
export interface TaskStream {
  isListening(db: Queryable): Promise<boolean>;
  /** The changes are written, and `tx` holds their runs. */
  recordTasks(tx: Transaction, changes: readonly WrittenChange[]): Promise<void>;
}
