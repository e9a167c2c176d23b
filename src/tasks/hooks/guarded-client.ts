import { BatonflowError } from '../../core/errors.ts';
import type { Tx } from '../../database/sql.ts';

/** A transaction's client as a hook gets it. The hook can neither end the transaction nor outlive it. */
export class GuardedClient {
  readonly tx: Tx;
  /** Set if the hook tried to end the transaction. That fails the answer, even if the hook caught the error. */
  misuse: Error | undefined;
  #isOpen = true;

  constructor(client: Tx) {
    const refuse = (what: string): Error => {
      const message = `A hook may not ${what}: the engine commits its writes with the answer. It may use a savepoint.`;
      this.misuse ??= new BatonflowError('invalid_transaction', message);
      return this.misuse;
    };
    const refusalOf = (statement: unknown): Error | undefined => {
      if (!this.#isOpen)
        return new BatonflowError('invalid_transaction', "The hook's transaction has ended.");
      const text = typeof statement === 'string' ? statement : Object(statement).text;
      return controlsTransaction(String(text ?? '')) ? refuse('begin, commit or roll back') : undefined;
    };
    const query = (...parameters: unknown[]): unknown => {
      const refusal = refusalOf(parameters[0]);
      if (!refusal) return Reflect.apply(client.query, client, parameters);
      const callback = parameters.at(-1);
      if (typeof callback === 'function') return queueMicrotask(() => callback(refusal));
      const rejected = Promise.reject(refusal);
      // A statement that no one awaits must not end the process.
      rejected.catch(() => {});
      return rejected;
    };
    const close = (): never => {
      throw refuse('release or end its connection');
    };
    const replaced: Record<PropertyKey, unknown> = { query, release: close, end: close };
    this.tx = new Proxy(client, {
      get: (target, key) => (Object.hasOwn(replaced, key) ? replaced[key] : Reflect.get(target, key)),
    });
  }

  close(): void {
    this.#isOpen = false;
  }
}

// In order: comments, a string with escapes, a string, a quoted name, a string in dollars, a word, and a semicolon.
const token =
  /--[^\n\r]*|\/\*|[eE]'(?:[^'\\]+|\\.|'')*'?|'[^']*'|"[^"]*"|(\$(?:[\p{L}_][\p{L}\d_]*)?\$).*?\1|[\p{L}_][\p{L}\d_$]*|;/gsu;
const control =
  /^(begin|start|commit|end|abort|prepare transaction|rollback(?! (work |transaction )?to( |$)))( |$)/;

/** Whether any statement in the text begins or ends a transaction. No function or procedure can do so inside one. */
export function controlsTransaction(text: string): boolean {
  let words: string[] = [];
  token.lastIndex = 0;
  for (let found = token.exec(text); ; found = token.exec(text)) {
    const part = found?.[0] ?? ';';
    if (part === ';') {
      if (control.test(words.join(' '))) return true;
      if (!found) return false;
      words = [];
    } else if (part === '/*') token.lastIndex = endOfComment(text, token.lastIndex);
    else if (words.length < 3 && !part.startsWith('--')) words.push(part.slice(0, 20).toLowerCase());
  }
}

/** PostgreSQL's comments nest. */
function endOfComment(text: string, from: number): number {
  const mark = /\/\*|\*\//g;
  mark.lastIndex = from;
  for (let depth = 1; depth > 0; ) {
    const found = mark.exec(text);
    if (!found) return text.length;
    depth += found[0] === '/*' ? 1 : -1;
  }
  return mark.lastIndex;
}
