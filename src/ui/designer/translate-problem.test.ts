import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { checkSentences } from './check-sentences.ts';
import { translateProblem } from './translate-problem.ts';

const german = {
  'No one has the role {role}': 'Niemand hat die Rolle {role}',
  'Did you mean {value}': 'Meinten Sie {value}',
  '{value} would be refused by its own field, which {problem}':
    'Das Feld {problem}, nimmt also {value} nicht',
  'must be at most {limit}': 'darf höchstens {limit} sein',
  'Make that field required': 'Machen Sie das Feld zum Pflichtfeld',
  text: 'Text',
};

test('known sentences are translated, and values and other sentences stay as they are', () => {
  const t = (text) => german[text] ?? text;
  for (const [message, expected] of [
    [
      'No one has the role "Dr. {role} $&". Did you mean text?',
      'Niemand hat die Rolle "Dr. {role} $&". Meinten Sie text?',
    ],
    [
      '9 would be refused by its own field, which must be at most 5. New words',
      'Das Feld darf höchstens 5 sein, nimmt also 9 nicht. New words',
    ],
    ['Use ?? here. Make that field required', 'Use ?? here. Machen Sie das Feld zum Pflichtfeld'],
  ]) {
    expect(translateProblem(t, message)).toBe(expected);
    expect(translateProblem((text) => text, message)).toBe(message);
  }
});

test('the keys to write are left out', () => {
  for (const [message, expected] of [
    ['names no one. Choose who answers it. In YAML, that is assignTo', 'names no one. Choose who answers it'],
    ['needs "Cost" (input.cost), which can be left empty', 'needs "Cost", which can be left empty'],
    ['reads contextData.cost, which does not exist', 'reads "cost", which does not exist'],
  ])
    expect(translateProblem((text) => text, message)).toBe(expected);
});

test('no sentence is hidden by an earlier one', () => {
  for (const sentence of checkSentences((text) => text)) {
    const message = sentence.replace(/\{\w+\}/g, '1');
    const asKey = (text) => text.replace(/[{}]/g, '|');
    expect.soft(translateProblem(asKey, message)).toBe(asKey(sentence));
  }
});

test('the server still says each sentence', () => {
  const root = new URL('../..', import.meta.url);
  const source = readdirSync(root, { recursive: true })
    .filter((file) => /(?<!\.test)\.ts$/.test(file) && !file.startsWith('ui'))
    .map((file) => readFileSync(new URL(file, root), 'utf8'))
    .join('\n');
  // The server puts these together from shorter pieces, which "|" separates.
  const assembled = [
    'must be |an integer',
    'reads {value}, |which only some roles may see',
    'reads {value}, |which must be encrypted',
    'Others would see it here|, so use another field',
    'Here it would not be|, so use another field',
    'The stage {name} of the policy| cannot use this: {problem}',
    'reads {value}, |which is always empty on the ways that lead to this step',
    'needs {value}, which |can be left empty',
    'needs {value}, which |is not always there',
    'compares {name} with {value}, but that field is at |most {limit}, so this never holds',
    'compares {name} with {value}, but that field is at |least {limit}, so this never holds',
    'Give |each| a value',
    'There is no |approval policy {name}',
  ];
  const piecesOf = (sentence) =>
    (assembled.find((each) => each.replaceAll('|', '') === sentence) ?? sentence).split(/\{\w+\}|\|/);
  const missing = checkSentences((text) => text).filter((sentence) =>
    piecesOf(sentence).some((piece) => !source.includes(piece.trim())),
  );
  expect(missing).toEqual([]);
});
