import { expect } from 'vitest';
import { pureTest } from '../../test/support/app.ts';
import { readYaml } from './read.ts';

function firstProblem(text) {
  try {
    const { problems, locate } = readYaml(text);
    return problems[0] && `${locate(problems[0].path).line} ${problems[0].message}`;
  } catch (error) {
    return `${error.issues[0].line} ${error.issues[0].message}`;
  }
}

pureTest('a syntax error is told by its likely cause, at the line to correct', () => {
  for (const [lines, line, words] of [
    ['title: Note: urgent', 2, 'A colon and a space'],
    ['title: Note:', 2, 'A colon and a space'],
    ['a:\n\tb: 1', 3, 'with a tab'],
    ['a:\n  b: 1\n   c: 2', 4, 'not indented like'],
    ['a:\n  b: 1\n\n   c: 2', 5, 'not indented like'],
    ['a:\n  b: "x"\n   c: 2', 4, 'not indented like'],
    ['a:\n    b: 1\n  c: 2', 4, 'not indented like'],
    ['a:\n  - b: 1\n   - c: 2', 4, 'not indented like'],
    ['a:\n  - b: 1\n  c: 2', 4, 'line up'],
    ['a: 1\n- b', 3, 'not indented like'],
    ['title:Hello', 2, 'a colon and a space'],
    ['title Hello', 2, 'a colon and a space'],
    ['title: "Hello\nnext: "x"', 2, 'quote is not closed'],
    ["title: 'Hello", 2, 'quote is not closed'],
    ['title: "Hello”', 2, 'quote is not closed'],
    ["title: 'Ann's request'", 2, 'after its closing quote'],
    ['title: "Big" order', 2, 'after its closing quote'],
    ['roles: [a, b\nnext: 1', 2, '[ is not closed'],
    ['to: { roles: [a }', 2, '[ is not closed'],
    ['to: { roles: [a]\nnext: 1', 2, '{ is not closed'],
    ['roles: [a]]', 2, 'closes nothing'],
    ['roles: [a,, b]', 2, 'no item before it'],
    ['roles: "a", "b"', 2, 'around a list'],
    ['title: “Note: urgent”', 2, 'curly quotes'],
    ['roles: [“manager”]', 2, 'curly quotes'],
    ['title: @ann', 2, 'cannot begin with @'],
    ['title: %done', 2, 'cannot begin with %'],
    ['title: > 5 days', 2, 'cannot begin with >'],
    ['title: *Urgent*', 2, 'begins with *'],
    ['title: * Urgent', 2, 'special meaning'],
    ['title: !important now', 2, 'read as a tag'],
    ['title: {name} asks', 2, 'begins with { or ['],
    ['title: [Urgent] Pay', 2, 'begins with { or ['],
    ['title: {name}', 2, 'braces in quotes'],
    ['title: - one', 2, 'A list cannot begin'],
    ['path: "C:\\data"', 2, 'A backslash'],
  ]) {
    const problem = firstProblem(`id: x\n${lines}\nlast: 1\n`);
    expect.soft(problem, lines).toMatch(new RegExp(`^${line} `));
    expect.soft(problem, lines).toContain(words);
  }
});

pureTest('so is one in JSON', () => {
  for (const [text, expected] of [
    ['{\n  "a": "b,\n  "c": 1\n}', /^2 This quote is not closed/],
    ['{\n  "a": "b"\n  "c": 1\n}', /^3 A comma is missing/],
    ['{\n  "a": 1\n  "c": 1\n}', /^[23] .*comma/],
    ['{\n  "a": [1, 2\n}', /^2 This \[ is not closed/],
    ['{\n  "a": 1\n', /^1 This \{ is not closed/],
    ['{\n  “a”: 1\n}', /^2 has curly quotes/],
  ])
    expect.soft(firstProblem(text), text).toMatch(expected);
  expect(firstProblem('title: “Hello”\nnote: "two\n  lines"')).toBeUndefined();
});
