import { type HostileSetup, hostileEngineOn } from '../systems/hostile.ts';
import { readInput } from './spawn.ts';

// The worker that the quiet tenant shares with the hostile one.

await (await hostileEngineOn(readInput<HostileSetup>())).start();
process.send?.('ready');
