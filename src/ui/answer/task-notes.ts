import type { Session } from '../session/session.ts';

type Person = Pick<Session['me'], 'tenant' | 'userId'>;

/** For a browser whose storage is full or switched off. */
const unstored = new Map<string, string | null>();

/** Something small that one person has on one task. It outlives a reload, and stays in this tab. */
export class TaskNote<Value> {
  readonly #key: string;

  constructor(kind: 'comment' | 'step', { tenant, userId }: Person, taskId: string) {
    this.#key = `batonflow.${kind}.${JSON.stringify([tenant, userId, taskId])}`;
  }

  read(): Value | undefined {
    try {
      const text = unstored.has(this.#key) ? unstored.get(this.#key) : sessionStorage.getItem(this.#key);
      return text ? (JSON.parse(text) as Value) : undefined;
    } catch {
      return undefined;
    }
  }

  write(value: Value | undefined): void {
    const text = value === undefined ? null : JSON.stringify(value);
    try {
      if (text === null) sessionStorage.removeItem(this.#key);
      else sessionStorage.setItem(this.#key, text);
      unstored.delete(this.#key);
    } catch {
      unstored.set(this.#key, text);
    }
  }
}

export interface UnsentComment {
  text: string;
  idsByName: [name: string, userId: string][];
  /** It changes with the text, so that sending again after a lost reply adds nothing. */
  idempotencyKey?: string;
}

export function unsentComment(person: Person, taskId: string): TaskNote<UnsentComment> {
  return new TaskNote('comment', person, taskId);
}
