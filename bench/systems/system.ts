/** An engine under test, driven through its public API with its default durability. */
export interface System {
  /** Starts a workflow of three durable steps in a row, each adding 1, and waits for its result. */
  runSteps(input: number): Promise<number>;
  close(): Promise<void>;
}

/** `step` is the body of every step. */
export type OpenSystem = (databaseUrl: string, step: (value: number) => Promise<number>) => Promise<System>;
