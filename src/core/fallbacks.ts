import { EventEmitter } from 'node:events';

export interface Fallback {
  kind: string;
  /** Set if it is unexpected, and so worth a line in the log. */
  warning?: { facts: object; message: string };
}

/** Where any part of an engine reports that it took a slower or lesser way. The monitor counts and logs them. */
export class Fallbacks extends EventEmitter<{ taken: [Fallback] }> {
  /** For one that happens in normal use. */
  count(kind: string): void {
    this.emit('taken', { kind });
  }

  /** For one that an operator should know of. */
  warn(kind: string, facts: object, message: string): void {
    this.emit('taken', { kind, warning: { facts, message } });
  }
}
