import type { Engine } from '../../engine/engine.ts';

/** Lets commands reach an engine that holds the embedded database in `dataDir`. Gives the function that ends it. */
export async function openControl(_engine: Engine, _dataDir: string): Promise<() => Promise<void>> {
  return async () => {};
}
