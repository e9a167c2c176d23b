import { expect, test } from 'vitest';
import { suggestionsAt } from './suggestions.ts';

const catalog = {
  roles: [{ id: 'manager', label: 'Manager' }],
  operations: [{ id: 'bank.pay', title: 'Pay' }],
  taskTypes: [],
  policies: [],
};

/** `|` is the cursor. */
function suggested(text, kind = 'workflow') {
  const at = text.indexOf('|');
  return suggestionsAt(text.replace('|', ''), { from: at, to: at }, kind, catalog).map(({ label }) => label);
}

const inStep = (lines) => `id: pay
input: { type: object, properties: { amount: { type: number } } }
steps:
  - { id: first, type: keep }
  - id: second
    ${lines.replaceAll('\n', '\n    ')}
  - { id: last, type: complete }
`;

test('suggestions fit the place of the cursor', () => {
  expect(suggested(inStep('type: timer\n|'))).toEqual(expect.arrayContaining(['duration', 'until']));
  for (const key of ['id', 'assignTo']) expect(suggested(inStep('type: timer\n|'))).not.toContain(key);
  expect(suggested(inStep('|'))).toContain('type');
  expect(suggested(inStep('|'))).not.toContain('duration');
  expect(suggested(inStep('type: |'))).toEqual(expect.arrayContaining(['approval', 'fork']));
  expect(suggested(inStep('type: task\npriority: |'))).toEqual(['urgent', 'high', 'medium', 'low']);
  expect(suggested(inStep('type: task\nonRejection: |'))).toEqual(['first', 'last']);
  expect(suggested(inStep('type: decision\ncases:\n  - next: |'))).toEqual(['first', 'last']);
  expect(suggested(inStep('type: call\ntarget: |'))).toEqual(['bank.pay']);
  expect(suggested(inStep('type: task\nassignTo: { | }'))).toContain('requesterManager');
  expect(suggested(inStep('type: task\nassignTo:\n  roles:\n    - |'))).toEqual(['manager']);
  expect(suggested(inStep(`type: task\ntitle: Pay \${|`))).toContain('input.amount');
  expect(suggested(inStep('type: task # |'))).toEqual([]);
  expect(suggested('{ "stages": [{ "name": "A", "|": 1 }] }', 'policy')).toContain('assignTo');
  const form = 'jsonSchema:\n  properties:\n    note: { type: string }\nuiSchema:\n';
  expect(suggested(`${form}  |`, 'form')).toContain('note');
  expect(suggested(`${form}  note:\n    ui:widget: |`, 'form')).toContain('textarea');
});
