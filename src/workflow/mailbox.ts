import { append, minBy } from '../core/collections.ts';
import type { Arrival, SubjectEvent } from './events.ts';
import type { Wait } from './steps.ts';

export type Letter = SubjectEvent & Arrival & { order: number };

export interface Match {
  wait: Wait;
  letter: Letter;
  /** False when the letter only tells that the awaited event will never come. */
  awaited: boolean;
}

export function subjectOf(eventName: string): string {
  return eventName.slice(0, eventName.lastIndexOf(':'));
}

/** The events of the run's subjects. They are in history from their arrival, whether or not a wait is open. */
export class Mailbox {
  readonly #unread = new Map<string, Letter[]>();
  /** Each subject's last event, once it has had one. That event answers every wait, however late. */
  readonly #subjects = new Map<string, Letter | undefined>();
  #count = 0;

  add(event: SubjectEvent & Arrival): void {
    const letter = { ...event, order: this.#count++ };
    const subject = subjectOf(event.name);
    this.#subjects.set(subject, this.#subjects.get(subject) ?? (event.closes && letter));
    append(this.#unread, event.name, letter);
  }

  knows(subject: string): boolean {
    return this.#subjects.has(subject);
  }

  /** The earliest event that settles one of the waits. */
  take(waits: () => Wait[]): Match | undefined {
    if (this.#count === 0) return undefined;
    const matches = waits().flatMap((wait) => this.#match(wait) ?? []);
    const match = minBy(matches, ({ letter }) => letter.order);
    if (match && !match.letter.closes) this.#unread.get(match.letter.name)?.shift();
    return match;
  }

  #match(wait: Wait): Match | undefined {
    const { names } = wait.event;
    const letters = names.flatMap(
      (name) => this.#unread.get(name)?.[0] ?? this.#subjects.get(subjectOf(name)) ?? [],
    );
    const letter = minBy(letters, ({ order }) => order);
    if (!letter || !isInTime(letter.recordedAt, wait)) return undefined;
    return { wait, letter, awaited: names.includes(letter.name) };
  }
}

/** Whether something recorded at that time comes before the wait's deadline. */
export function isInTime(recordedAt: number, { event, startedAt }: Wait): boolean {
  return event.dueAt === undefined || recordedAt < event.dueAt || recordedAt <= startedAt;
}
