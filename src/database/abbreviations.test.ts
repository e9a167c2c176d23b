import { createHash } from 'node:crypto';
import { expect } from 'vitest';
import { pureTest } from '../../test/support/app.ts';
import { abbreviate, expand } from './abbreviations.ts';

const completed = (value) =>
  JSON.stringify([{ type: 'action_completed', step: 1, result: JSON.stringify({ json: value }) }]);
const allCodes = Array.from({ length: 94 }, (_, place) => `\u0001${String.fromCharCode(33 + place)}`);

pureTest('JSON comes back as it was, also where its values look like phrases or codes', () => {
  for (const value of [1, '$& $1', allCodes, allCodes.map(expand), completed('ü\n\u2028')]) {
    const json = completed(value);
    expect(expand(abbreviate(json))).toBe(json);
    expect(expand(json)).toBe(json);
  }
  expect(abbreviate(completed(7))).toBe('\u000111\u000147}"}]');
});

pureTest('a long text is stored in full, so that its stored size is its size', () => {
  const json = JSON.stringify(Array(1000).fill({ json: 1 }));
  expect(abbreviate(json)).toBe(json);
});

pureTest('the codes in stored data keep their meaning', () => {
  const known = allCodes.slice(0, 69).map(expand);
  expect(createHash('md5').update(known.join('\n')).digest('hex')).toBe('2e0d3db71c9c55441aa285283c1698b2');
});
