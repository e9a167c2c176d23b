import type { Setup } from '../setup.ts';
import { loadSystem } from '../systems/system.ts';
import { readInput } from './spawn.ts';

// Takes one measurement of one system, and sends the reading to its parent.

const { name, setup, options } = readInput<{ name: string; setup: Setup; options: unknown }>();
const serverPid = await (await loadSystem(setup)).serve?.(setup);
const { measure } = await import(`../measurements/${name}.js`);
process.send?.(await measure(setup, options, serverPid));
