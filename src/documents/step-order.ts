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

/** A step, linked by places in the list of all steps, since the ways from each step are followed through all the others. */
interface Node {
  /** The first steps of its branches. */
  firsts: number[];
  /** The steps that it leads to, and `end` for the end of its list. */
  targets: number[];
  fork: number;
  /** The first step of its branch. */
  branch: number;
  takesFirst: boolean;
}

const end = -1;

/** Which steps can have run before which, for the first 1,000 steps of a document of any shape. */
export class StepOrder {
  readonly steps: LinkedStep[];
  readonly #places: Map<LinkedStep | undefined, number>;
  readonly #nodes: Node[];
  readonly #reach = new Map<LinkedStep, Uint8Array>();

  constructor(steps: unknown) {
    this.steps = allSteps(linkSteps(steps, ['steps'])).slice(0, maxSteps);
    this.#places = new Map(this.steps.map((step, place) => [step, place]));
    const branchOf = new Map<LinkedStep, LinkedStep | undefined>();
    for (const { branches } of this.steps)
      for (const branch of branches.values()) for (const step of branch) branchOf.set(step, branch[0]);
    this.#nodes = this.steps.map((step) => ({
      firsts: [...step.branches.values()].flatMap(([first]) => this.#places.get(first) ?? []),
      targets: [...new Set(step.edges.map(({ to }) => this.placeOf(to)))],
      fork: this.placeOf(step.fork),
      branch: this.placeOf(branchOf.get(step)),
      takesFirst: step.fields.join === 'first_success',
    }));
  }

  /** The ways in which `earlier` can have last ended when `step` begins. */
  endingsAt(step: LinkedStep, earlier: LinkedStep): number {
    const reach = this.#reach.get(earlier) ?? this.#follow(earlier);
    this.#reach.set(earlier, reach);
    const place = this.placeOf(step);
    // Nothing leads to a step that is still being put in its place. It may then read what is written above it.
    return reach[place] || (this.placeOf(earlier) < place ? endingsOf(earlier) : endings.notRun);
  }

  placeOf(step: LinkedStep | undefined): number {
    return this.#places.get(step) ?? end;
  }

  /** For each step, the endings of `step` that reach its beginning. */
  #follow(step: LinkedStep): Uint8Array {
    const nodes = this.#nodes;
    const source = this.placeOf(step);
    const [begun, ended] = [new Uint8Array(nodes.length), new Uint8Array(nodes.length)];
    /** For each fork around the source, the branch that holds it. */
    const around = new Map<number, number>();
    for (let node = nodes[source]; node && node.fork !== end; node = nodes[node.fork])
      around.set(node.fork, node.branch);
    const ending: number[] = [];

    const finish = (place: number, bits: number): void => {
      if (place === source || (bits & ~(ended[place] as number)) === 0) return;
      ended[place] = (ended[place] as number) | bits;
      ending.push(place);
    };
    const begin = (place: number, bits: number): void => {
      if ((bits & ~(begun[place] as number)) === 0) return;
      begun[place] = (begun[place] as number) | bits;
      const { firsts } = nodes[place] as Node;
      if (firsts.length === 0) finish(place, bits);
      for (const first of firsts) begin(first, bits);
    };
    const leave = ({ fork, branch }: Node, target: number, bits: number): void => {
      if (target !== end) begin(target, bits);
      // A fork that waits for all its branches ends only once the one with the source has.
      else if (fork !== end && (nodes[fork]?.takesFirst || (around.get(fork) ?? branch) === branch))
        finish(fork, bits);
    };

    begin(0, endings.notRun);
    for (const edge of step.edges) leave(nodes[source] as Node, this.placeOf(edge.to), endingOf(edge));
    for (const [fork, own] of around)
      for (const first of nodes[fork]?.firsts ?? []) if (first !== own) begin(first, endingsOf(step));
    for (const place of ending) {
      const node = nodes[place] as Node;
      for (const target of node.targets) leave(node, target, ended[place] as number);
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
