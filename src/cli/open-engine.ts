import { openDatabase } from '../database/open.ts';
import { openEngine } from '../engine/create-engine.ts';
import type { Engine } from '../engine/engine.ts';
import type { EngineOptions } from '../engine/options.ts';
import type { Parts } from '../engine/wire.ts';
import type { Workflow } from '../workflow/define-workflow.ts';

export type WiredEngine = Parts & { engine: Engine };

/** As `createEngine`, but with the parts, through which commands act under their own name. */
export function openWiredEngine(options: EngineOptions<Workflow>): Promise<WiredEngine> {
  return openEngine(options, openDatabase);
}
