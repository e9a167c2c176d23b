import { Caller } from './caller.ts';
import { randomFrom } from './random.ts';
import { scenarios } from './scenarios.ts';

export const tenants = ['acme', 'globex', 'initech', 'umbrella', 'hooli', 'wonka'];

/** One scenario with its callers. The seed and the ticket decide all that they do, and which it is unless given. */
export function newPlay(fleet, seed, ticket, given) {
  const random = randomFrom(seed, ticket);
  const [name, scenario] = given ?? random.pick(Object.entries(scenarios));
  return {
    name,
    scenario,
    random,
    caller: new Caller(fleet, random, random.pick(tenants), ticket),
  };
}

export async function perform(play) {
  try {
    play.told = await play.scenario.play(play.caller, play.random);
    await play.caller.awaitEnding();
  } catch (error) {
    play.failure = error.message;
  }
  play.done = true;
}
