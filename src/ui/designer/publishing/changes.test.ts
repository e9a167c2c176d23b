import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { createFormats } from '../../i18n/formats.ts';
import { valueInWords } from './change-words.ts';
import { changesBetween, fieldsIn, stepLabelsIn } from './changes.ts';
import { mergeTexts } from './merge.ts';

const base = `id: leave
version: 1
title: Leave
inputForm:
  jsonSchema:
    properties:
      days: { type: integer, title: Days }
      note: { type: string }
steps:
  - id: approve
    type: approval
    stages:
      - { name: Boss, assignTo: { roles: [manager] } }
      - { name: HR, assignTo: { roles: [hr] } }
  - id: wait
    type: timer
    duration: 1 day
  - id: done
    type: complete
`;
const edited = (...pairs) => pairs.reduce((text, [from, to]) => text.replace(from, to), base);
const withoutWait = [/ {2}- id: wait\n.*\n.*\n/, ''];

test('changes are told by step, stage and field', () => {
  const told = (after) =>
    changesBetween('workflow', parse(base), after).map(({ action, part, within, details }) =>
      [action, part.type, part.label, within, ...details.map(({ setting }) => setting)]
        .filter(Boolean)
        .join(' '),
    );
  expect(told(parse(edited(['version: 1', 'version: 2 # New'])))).toEqual([]);
  const changed = edited(
    ['title: Leave', 'title: Time off'],
    ['    properties:', '    required: [days]\n    properties:'],
    ['note: {', 'firstDay: {'],
    ['name: Boss', 'name: Manager'],
    ['[hr] }', '[hr] }, quorum: 2'],
    withoutWait,
  );
  expect(told(parse(changed))).toEqual([
    'changed settings title',
    'changed field Days required',
    'added field First day',
    'removed field Note',
    'changed stage Manager Approve name',
    'changed stage HR Approve quorum',
    'removed step Wait',
  ]);
  const reordered = parse(base);
  reordered.steps.push(reordered.steps.shift());
  expect(told(reordered)).toEqual(['moved step Approve']);
  for (const odd of [undefined, 'text', { steps: [null, { stages: [3], form: [] }], inputForm: 1 }])
    expect(told(odd)).toContain('removed step Done');
});

test('changed conditions and cases are told with their values', () => {
  const t = (text, values = {}) => text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
  const localizer = { t, format: createFormats('en-US', 'UTC') };
  const versions = [5, 10].map((days) => {
    const data = parse(base);
    data.inputForm.uiSchema = { note: { 'ui:displayIf': { field: 'days', above: days } } };
    data.inputForm.jsonSchema.allOf = [
      parse(
        `{ if: { properties: { days: { const: ${days} } }, required: [days] }, then: { required: [note] } }`,
      ),
    ];
    data.steps[1] = {
      id: 'long',
      type: 'decision',
      cases: [{ when: `\${input.days > ${days}}`, next: 'done' }],
    };
    return data;
  });
  const [, data] = versions;
  const side = { data, stepLabels: stepLabelsIn(data), fields: fieldsIn('workflow', data) };
  expect(
    changesBetween('workflow', ...versions).flatMap(({ part, details }) =>
      details.map(({ setting, after }) => valueInWords(localizer, side, part, setting, after)),
    ),
  ).toEqual(['Days is more than 10', 'when Days is 10', 'if Days is more than 10, go to “Done”']);
});

test('texts are merged only where the changes cannot disturb each other', () => {
  const title = ['title: Leave', 'title: Mine'];
  const [version, hr] = [
    ['version: 1', 'version: 2'],
    ['[hr]', '[people]'],
  ];
  expect(mergeTexts(base, edited(title), edited(version, withoutWait))).toBe(
    edited(title, version, withoutWait),
  );
  expect(mergeTexts(base, edited(title, hr), edited(hr))).toBe(edited(title, hr));
  expect(mergeTexts(base, edited(title), edited(['title: Leave', 'title: Theirs']))).toBeUndefined();
  // The line would end up in the step before.
  expect(
    mergeTexts(base, edited(['1 day\n', '1 day\n    state: Waiting\n']), edited(withoutWait)),
  ).toBeUndefined();
  expect(mergeTexts(base, `${base}    result: a\n`, `${base}    result: b\n`)).toBeUndefined();
});
