import { append } from '../../core/collections.ts';
import type { Arrival, SubjectEvent } from '../history.ts';
import type { OpenWait } from './open-step.ts';
import type { BranchScope } from './scope.ts';

export type PendingEvent = SubjectEvent & Arrival & { seq: number };

export interface WaitMatch {
  wait: OpenWait;
  pending: PendingEvent;
  /** False when the event only says that the awaited event will never come. */
  awaited: boolean;
}

export function subjectOf(eventName: string): string {
  return eventName.slice(0, eventName.lastIndexOf(':'));
}

/** The events of the run's subjects. They are in history from their arrival, whether or not a wait is open. */
export class Mailbox {
  readonly #unread = new Map<string, PendingEvent[]>();
  /** Each subject's last event, once it has had one. That event settles every wait, however late. */
  readonly #subjects = new Map<string, PendingEvent | undefined>();
  /** The subjects whose branch or race entrant has been closed. */
  readonly #orphans: string[] = [];

  add(event: PendingEvent, owner?: BranchScope): void {
    const subject = subjectOf(event.name);
    const isNew = !this.#subjects.has(subject);
    this.#subjects.set(subject, this.#subjects.get(subject) ?? (event.closes && event));
    append(this.#unread, event.name, event);
    if (owner && isNew) this.#orphanWith(owner, subject);
  }

  #orphanWith(owner: BranchScope, subject: string): void {
    owner.onClose(() => this.#orphans.push(subject));
  }

  /** The open subjects whose owner has been closed since the last call. */
  takeAbandoned(): string[] {
    return this.#orphans.length === 0
      ? []
      : this.#orphans.splice(0).filter((subject) => this.isOpen(subject));
  }

  knows(subject: string): boolean {
    return this.#subjects.has(subject);
  }

  /** Whether it has yet to have its last event. */
  isOpen(subject: string): boolean {
    return this.knows(subject) && !this.#subjects.get(subject);
  }

  take(wait: OpenWait): WaitMatch | undefined {
    const match = this.match(wait);
    if (match && !match.pending.closes) this.#unread.get(match.pending.name)?.shift();
    return match;
  }

  /** The earliest event that would settle the wait, in time or not. */
  match(wait: OpenWait): WaitMatch | undefined {
    const { names } = wait.event;
    let earliest: PendingEvent | undefined;
    let fatal: PendingEvent | undefined;
    let lastClosing: PendingEvent | undefined;
    let closings = 0;
    for (const name of names) {
      earliest = earlierOf(earliest, this.#unread.get(name)?.[0]);
      const closing = this.#subjects.get(subjectOf(name));
      if (!closing) continue;
      closings++;
      if (closing.closes?.abruptly) fatal = earlierOf(fatal, closing);
      if (!lastClosing || closing.seq > lastClosing.seq) lastClosing = closing;
    }
    const pending = earlierOf(earliest, fatal) ?? (closings === names.length ? lastClosing : undefined);
    return pending && { wait, pending, awaited: names.includes(pending.name) };
  }
}

/** The first of them, if they arrived together. */
function earlierOf(one: PendingEvent | undefined, other: PendingEvent | undefined): PendingEvent | undefined {
  return !one || (other && other.seq < one.seq) ? other : one;
}

/** Whether something recorded at that time comes before the wait's deadline. */
export function isInTime(recordedAt: number, { event, startedAt }: OpenWait): boolean {
  return event.dueAt === undefined || recordedAt < event.dueAt || recordedAt <= startedAt;
}
