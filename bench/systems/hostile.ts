import type { Engine } from '../../dist/index.js';
import { Causes } from '../../test/support/hostile/causes.ts';
import { hostileOptions } from '../../test/support/hostile/definitions.ts';
import type { EndpointHosts } from '../../test/support/hostile/endpoints.ts';
import type { Setup } from '../setup.ts';
import { engineOn, silent } from './batonflow.ts';

export interface HostileSetup {
  setup: Setup;
  hosts: EndpointHosts;
}

/** An engine with the hostile tenant's code. */
export async function hostileEngineOn({ setup, hosts }: HostileSetup): Promise<Engine> {
  const engine: Engine = await engineOn(setup, {
    ...hostileOptions(new Causes(setup.directory), hosts, () => engine),
    logger: silent,
  });
  return engine;
}
