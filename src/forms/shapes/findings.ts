import { nearest } from '../check/spelling.ts';
import type { Mistake, Shape } from './shape.ts';

export type Place = readonly (string | number)[];

export interface Finding extends Mistake {
  path: Place;
  /** Whether it is about a value that is needed, and can be left empty. */
  isOptional?: boolean;
}

/** A role or a person that a definition names, to be looked up in the directory. */
export interface Mention {
  list: 'roles' | 'users';
  name: string;
  path: Place;
}

const maxFindings = 400;
const maxMentions = 2000;
/** About in characters of expressions. It keeps one turn to some tens of milliseconds. */
const maxWorkPerTurn = 40_000;
/** Many steps can name one policy or task type, so a short document can ask for many full turns. */
const maxWork = 3_000_000;
const maxNamesCompared = 300;

/** Collects what a check finds, and bounds its work. What it has no work left for is taken to be right. */
export class Findings {
  readonly mentions: Mention[] = [];
  readonly #found = new Map<string, Finding>();
  readonly #total: { left: number };
  #left = maxWorkPerTurn;

  /** With a `whole`, it collects for one part of that check, and counts towards its work. */
  constructor(whole?: Findings) {
    this.#total = whole ? whole.#total : { left: maxWork };
  }

  get all(): Finding[] {
    return [...this.#found.values()];
  }

  add(path: Place, mistake: Omit<Finding, 'path'>): void {
    if (this.#found.size < maxFindings) this.#found.set(`${path} ${mistake.message}`, { ...mistake, path });
  }

  refuse(path: Place, message: string): void {
    this.add(path, { message, isCertain: true });
  }

  warn(path: Place, message: string): void {
    this.add(path, { message, isCertain: false });
  }

  mention(list: Mention['list'], name: unknown, path: Place): void {
    if (typeof name === 'string' && this.mentions.length < maxMentions)
      this.mentions.push({ list, name, path });
  }

  /** Begins one step, stage or form. */
  nextTurn(): void {
    this.#left = maxWorkPerTurn;
  }

  /** False if the turn has no room for this work. */
  spend(work: number): boolean {
    if (work > Math.min(this.#left, this.#total.left)) return false;
    this.#left -= work;
    this.#total.left -= work;
    return true;
  }

  /** The one of `names` that `word` was probably meant to be. Names such as `level1` and `level2` differ on purpose. */
  nearest(word: string, names: readonly string[]): string | undefined {
    const compared = names.slice(0, maxNamesCompared);
    if (!this.spend(compared.length * (1 + word.length / 32))) return undefined;
    const same = compared.find((name) => name.toLowerCase() === word.trim().toLowerCase());
    const unnumbered = word.replace(/\d/g, '');
    const others = compared.filter((name) => /[a-z]/i.test(name) && name.replace(/\d/g, '') !== unnumbered);
    return same ?? (/[a-z]/i.test(word) ? nearest(word, others, word.length < 3 ? 0 : undefined) : undefined);
  }
}

/** How the expressions of one step, stage or form are evaluated. */
export interface Reading {
  findings: Findings;
  /** Its fields are what they can read. */
  scope: Shape;
  /** The `origin` of each value that an earlier condition has tested. */
  tested: ReadonlySet<string>;
  /** Whether they are evaluated only if some condition holds. */
  isConditional?: boolean;
  /** Whether every missing value is an error, as in a stage. */
  isStrict?: boolean;
  /** For a stored policy or form, which may rightly read what only other workflows give it. */
  isShared?: boolean;
}
