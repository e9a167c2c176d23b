import { Caller } from './caller.ts';
import { randomFrom } from './random.ts';
import { scenarios } from './scenarios.ts';

export const tenants = ['acme', 'globex', 'initech', 'umbrella', 'hooli', 'wonka'];

/** One scenario with its callers. The seed and the ticket decide all that they do. */
export function newPlay(fleet, seed, ticket) {
  const random = randomFrom(seed, ticket);
  return {
    name: random.pick(Object.keys(scenarios)),
    random,
    caller: new Caller(fleet, random, random.pick(tenants), ticket),
  };
}

export async function perform(play) {
  try {
    play.told = await scenarios[play.name].play(play.caller, play.random);
    await play.caller.awaitEnding();
  } catch (error) {
    play.failure = error.message;
  }
  play.done = true;
}
