// biome-ignore-all lint/suspicious/noTemplateCurlyInString: documents hold expressions
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { createFormats } from '../../../i18n/formats.ts';
import { mergeChanges } from '../merge.ts';
import { overlapsInWords } from '../overlap-words.ts';
import { detailsInWords, sideOf, valueInWords } from './change-words.ts';
import { changesBetween, fieldsIn, stepLabelsIn } from './changes.ts';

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
const t = (text, values = {}) => text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
const localizer = { t, format: createFormats('en-US', 'UTC') };
const mergeOf = (mine, theirs, from = base) => mergeChanges({ base: from, mine, theirs });
/** Undefined if the person would be asked. */
function mergeTexts(from, mine, theirs) {
  const merge = mergeOf(mine, theirs, from);
  return merge.overlaps.length > 0 ? undefined : merge.textWith([]);
}
const asked = (merge) =>
  overlapsInWords(localizer, 'workflow', merge).map(({ place, mine, theirs }) => [place, mine, theirs]);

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

test('an overlap is told with both values, and either choice keeps all other changes', () => {
  const from = edited(
    ['[hr] }', '[hr] }, when: "${contextData.days > 1}"'],
    ['    stages:', '    contextData: { days: "${input.days}" }\n    stages:'],
  );
  const change = (...pairs) => pairs.reduce((text, [old, next]) => text.replace(old, next), from);
  const title = ['title: Leave', 'title: Mine # Why'];
  const wait = ['1 day', '2 days # Agreed'];
  const merge = mergeOf(change(['> 1', '> 5'], title), change(['> 1', '> 30'], wait), from);
  expect(asked(merge)).toEqual([
    ['Stage “HR” in “Approve” › Condition', 'Days is more than 5', 'Days is more than 30'],
  ]);
  expect(merge.textWith([])).toBe(change(['> 1', '> 5'], title, wait));
  expect(merge.textWith([merge.overlaps[0].id])).toBe(change(['> 1', '> 30'], title, wait));
  // A renamed stage is still the one that they changed, on the same line.
  const [renamed, quorum] = [
    ['name: HR', 'name: People'],
    ['[hr] }', '[hr] }, quorum: 2'],
  ];
  expect(parse(mergeTexts(from, change(renamed), change(quorum)))).toEqual(parse(change(renamed, quorum)));
});

test('removals, people and the order of new steps are asked about, and new fields are not', () => {
  const removal = mergeOf(edited(withoutWait), edited(['1 day', '2 days']));
  expect(asked(removal)).toEqual([['Step “Wait”', 'Removed', 'Kept, with their changes']]);
  expect(removal.textWith([])).toBe(edited(withoutWait));
  expect(parse(removal.textWith([removal.overlaps[0].id]))).toEqual(parse(edited(['1 day', '2 days'])));
  expect(
    asked(mergeOf(edited(['[hr]', '[legal]']), edited(['[hr]', '[hr], requesterManager: true']))),
  ).toEqual([
    [
      'Stage “HR” in “Approve” › Who is asked',
      'anyone in the role Legal',
      expect.stringMatching(/role hr or the requester’s manager/i),
    ],
  ]);
  const withStep = (id) => edited(['  - id: done', `  - { id: ${id}, type: timer }\n  - id: done`]);
  expect(asked(mergeOf(withStep('pay'), withStep('sign'))).map((words) => words.slice(1))).toEqual([
    ['Approve, Wait, Pay, Sign, Done', 'Approve, Wait, Sign, Pay, Done'],
  ]);
  const withField = (key) =>
    edited(['    properties:', `    required: [${key}]\n    properties:\n      ${key}: { type: string }`]);
  const { required, properties } = parse(mergeTexts(base, withField('a'), withField('b'))).inputForm
    .jsonSchema;
  expect(required).toEqual(['a', 'b']);
  expect(Object.keys(properties).sort()).toEqual(['a', 'b', 'days', 'note']);
});

test('what a step sends is told value by value', () => {
  const versions = [
    { amount: 10.005, note: 'Off', to: { bank: 'A', name: 'Same' } },
    { amount: '${input.days}', to: { bank: 'B', name: 'Same' } },
  ].map((payload) => {
    const data = parse(base);
    data.steps[1] = { id: 'pay', type: 'action', payload };
    return data;
  });
  const sides = versions.map((data) => sideOf('workflow', data));
  expect(detailsInWords(localizer, sides, changesBetween('workflow', ...versions)[0])).toEqual([
    { name: 'What to send › Amount', before: '10.005', after: '{Days}' },
    { name: 'What to send › To › Bank', before: 'A', after: 'B' },
    { name: 'What to send › Note', before: 'Off', after: 'not set' },
  ]);
});
