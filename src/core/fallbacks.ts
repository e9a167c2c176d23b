import { EventEmitter } from 'node:events';
import type { FallbackKind } from './fallback-kinds.ts';

export interface Fallback {
  kind: FallbackKind;
  /** Set if it is unexpected, and so worth a line in the log. */
  warning?: { facts: object; message: string };
}

/** Where any part of an engine reports that it took a slower or lesser way. The monitor counts and logs them. */
export class Fallbacks extends EventEmitter<{ taken: [Fallback] }> {
  /** For one that happens in normal use. */
  count(kind: FallbackKind): void {
    this.emit('taken', { kind });
  }

  /** For one that an operator should know of. */
  warn(kind: FallbackKind, facts: object, message: string): void {
    this.emit('taken', { kind, warning: { facts, message } });
  }
}
