import { BatonflowError } from 'batonflow';
import fc from 'fast-check';
import { expect } from 'vitest';
import { stringify as toYaml } from 'yaml';
import { long } from '../support/long.ts';
import { slowness } from '../support/polls.ts';
import { awkwardText, mangle, mangling, spliced, toJsonText } from './awkward.ts';
import { rounds } from './rounds.ts';

// Only a hang takes this long.
export const timeout = (long ? 1_800_000 : 180_000) * slowness;

/** Every input gives a result or one of the `codes`, and there are some of both kinds. */
export async function fuzz(inputs, count, codes, read, examples = []) {
  const outcomes = new Set();
  const property = fc.asyncProperty(inputs, async (input) => {
    try {
      await read(input);
      outcomes.add('result');
    } catch (error) {
      if (!(error instanceof BatonflowError && codes.includes(error.code))) throw error;
      outcomes.add('refusal');
    }
  });
  await fc.assert(property, { ...rounds(count), examples: examples.map((each) => [each]) });
  expect(outcomes).toEqual(new Set(['result', 'refusal']));
  expect(Object.keys(Object.prototype)).toEqual([]);
}

export const yamlMarks = fc.constantFrom(
  ...'&*!|>?:-[]{}#"\'\t\n%',
  '&a ',
  '*a',
  '&a [*a]',
  '<<: ',
  '!!binary ',
  '---\n',
  '.inf',
  '0x1F',
  '? [a]\n',
);

/** A definition as JSON with odd values, or as YAML with odd syntax. */
export const textsLike = (sound) =>
  fc.oneof(
    mangling.map((changes) => toJsonText(mangle(sound, changes))),
    spliced(toYaml(sound), fc.oneof(yamlMarks, yamlMarks, awkwardText)),
  );
