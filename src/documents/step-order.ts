import { getOwn } from '../forms/json.ts';
import { allSteps, type Edge, type LinkedStep, linkSteps } from './step-links.ts';

/** The ways in which a step can have ended, as bits. */
export const endings = {
  next: 1,
  onRejection: 2,
  onError: 4,
  onTimeout: 8,
  onExpiry: 16,
  notRun: 32,
} as const;

const maxSteps = 1000;

/** Which steps can have run before which, for the first 1,000 steps of a document of any shape. */
export class StepOrder {
  readonly steps: LinkedStep[];
  readonly #places: Map<LinkedStep, number>;
  /** The list that each step of a branch is in. */
  readonly #branchOf = new Map<LinkedStep, LinkedStep[]>();
  readonly #reach = new Map<LinkedStep, Uint8Array>();

  constructor(steps: unknown) {
    this.steps = allSteps(linkSteps(steps, ['steps'])).slice(0, maxSteps);
    this.#places = new Map(this.steps.map((step, place) => [step, place]));
    for (const { branches } of this.steps)
      for (const branch of branches.values()) for (const step of branch) this.#branchOf.set(step, branch);
  }

  /** The ways in which `earlier` can have last ended when `step` begins. */
  endingsAt(step: LinkedStep, earlier: LinkedStep): number {
    const reach = this.#reach.get(earlier) ?? this.#follow(earlier);
    this.#reach.set(earlier, reach);
    const place = this.placeOf(step);
    // Nothing leads to a step that is still being put in its place. It may then read what is written above it.
    return reach[place] || (this.placeOf(earlier) < place ? endingsOf(earlier) : endings.notRun);
  }

  placeOf(step: LinkedStep): number {
    return this.#places.get(step) ?? maxSteps;
  }

  /** For each step, the endings of `source` that reach its beginning. */
  #follow(source: LinkedStep): Uint8Array {
    const begun = new Uint8Array(maxSteps + 1);
    const ended = new Uint8Array(maxSteps + 1);
    const around = new Map<LinkedStep, LinkedStep[] | undefined>();
    for (let step = source; step.fork; step = step.fork) around.set(step.fork, this.#branchOf.get(step));
    const ending: [LinkedStep, number][] = [];

    /** Returns the bits that are new. */
    const mark = (marks: Uint8Array, step: LinkedStep, bits: number): number => {
      const place = this.placeOf(step);
      const before = marks[place] as number;
      marks[place] = before | bits;
      return bits & ~before;
    };
    const begin = (step: LinkedStep | undefined, bits: number): void => {
      const added = step ? mark(begun, step, bits) : 0;
      if (!step || !added) return;
      const firsts = [...step.branches.values()].flatMap(([first]) => first ?? []);
      if (firsts.length === 0) ending.push([step, added]);
      for (const first of firsts) begin(first, added);
    };
    const leave = (step: LinkedStep, { to }: Edge, bits: number): void => {
      const { fork } = step;
      if (to || !fork) begin(to, bits);
      // A fork that waits for all its branches ends only once the one with the source has.
      else if (
        fork.fields.join === 'first_success' ||
        !around.has(fork) ||
        around.get(fork) === this.#branchOf.get(step)
      )
        ending.push([fork, bits]);
    };

    begin(this.steps[0], endings.notRun);
    for (const edge of source.edges) leave(source, edge, endingOf(edge));
    for (const [fork, own] of around)
      for (const branch of fork.branches.values()) if (branch !== own) begin(branch[0], endingsOf(source));
    for (const [step, bits] of ending) {
      const added = mark(ended, step, bits);
      if (added && step !== source) for (const edge of step.edges) leave(step, edge, added);
    }
    return begun;
  }
}

function endingOf({ field: [name = ''] }: Edge): number {
  return (getOwn(endings, name) as number | undefined) ?? endings.next;
}

/** Every way in which the step can end. */
export function endingsOf({ edges }: LinkedStep): number {
  return edges.reduce((bits, edge) => bits | endingOf(edge), 0);
}
