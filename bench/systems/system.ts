import type { Setup } from '../setup.ts';

/** The body of every step. */
export type Step = (value: number) => Promise<number>;

export interface Client {
  signal(id: string, value: number): Promise<unknown>;
  close(): Promise<void>;
}

/** An engine under test, driven through its public API with its default durability. */
export interface Worker extends Client {
  /** Starts a workflow of three steps in a row, and waits for its result. Only Batonflow has tenants. */
  runSteps(input: number, tenant: string): Promise<number>;
  /** Starts a workflow that takes a step, waits for a signal, and takes a step with the sum of the two. */
  startApproval(input: number): Promise<{ id: string; result(): Promise<number> }>;
  /** Runs a workflow that starts `count` children at once. Each takes a step with its number, from `first` on. */
  runChildren?(first: number, count: number): Promise<number[]>;
  /** The result of an approval that another process started. */
  resultOf(id: string): Promise<number>;
}

export interface System {
  /** Starts the system's own server, if it has one, until this process ends. Gives its process id. */
  serve?(setup: Setup): Promise<number>;
  open(setup: Setup, step: Step): Promise<Worker>;
  /** For a process that executes nothing. */
  connect(setup: Setup): Promise<Client>;
}

/** Loads that system alone, so that no other adds to the memory or the time to start. */
export function loadSystem({ system }: Setup): Promise<System> {
  return import(`./${system}.js`);
}
