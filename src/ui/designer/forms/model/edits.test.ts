import { expect, test } from 'vitest';
import { parseTemplate } from '../../../../expressions/template.ts';
import { validateSubmission } from '../../../../forms/answer/submission.ts';
import { checkForm } from '../../../../forms/check/check-form.ts';
import { outcomeOf } from '../../../../forms/decision.ts';
import { editableText } from '../../../../yaml/edit.ts';
import { checkedAnswerOf } from '../../../forms/model/fields.ts';
import { createSource } from '../../source.ts';
import { makeApproval } from '../decision.ts';
import { addChoices, choicesOf, followLabel, moveChoice, removeChoice, setChoiceTitle } from './choices.ts';
import { setShownWhen, shownWhen } from './conditions.ts';
import { customSettingsOf } from './custom.ts';
import {
  addField,
  duplicateField,
  moveField,
  removeField,
  renameField,
  requiredWhen,
  setRequired,
  setSeveral,
} from './edits.ts';
import { fieldOfPlace } from './issues.ts';
import { keyFor } from './keys.ts';
import { newField, paletteKinds } from './kinds.ts';
import { outlineOf } from './outline.ts';
import { dependentsOf, mentionsOf } from './references.ts';

const t = (text, values = {}) => text.replace(/\{(\w+)\}/g, (_, name) => values[name]);

/** Each `edit` is one event: it reads the form as it was before. */
function design(text = '') {
  let editable = editableText(text);
  const host = { edit: (edit) => (editable = editable.edit(edit)), showInText() {} };
  const outline = () => outlineOf(createSource(editable.data, [], host), 'task');
  return {
    outline,
    text: () => editable.text,
    form: () => outline().form,
    keys: () => outline().fields.map(({ path }) => path.join('.')),
    edit(change) {
      const now = outline();
      const result = change(now, (key) => now.fields.find((field) => field.key === key));
      expect(checkForm(outline().form, { canEncrypt: false })).toEqual([]);
      return result;
    },
    add(kind, label, into = undefined) {
      const field = { ...newField(kind, { t, currency: 'EUR', lookup: 'items' }), label };
      return this.edit((now, at) => addField(now, { holder: into ? at(into).inner : now.root }, field));
    },
    /** The paths that an answer is refused for. */
    refused: (answer, roles = []) =>
      validateSubmission(outline().form, {}, { roles }, answer).issues.map(({ path }) => path.join('.')),
  };
}

const when = (field, operator, value, isList = false) => ({
  join: 'and',
  tests: [{ field, operator, value, isList }],
});

test('a key comes from its label in any script, and an expression can read it', () => {
  const labels = {
    'Cost centre': 'costCentre',
    ' Manager’s  NOTE (optional) ': 'managersNoteOptional',
    Größe: 'größe',
    'Сумма заказа': 'суммаЗаказа',
    金額: '金額',
    राशि: 'राशि',
    '2nd approver': 'field2ndApprover',
    '🎉 "${x}"': 'x',
    '???': 'field',
    Approved: 'approved2',
    Constructor: 'constructor2',
    Taken: 'taken3',
  };
  for (const [label, key] of Object.entries(labels)) {
    expect(keyFor(label, (each) => ['taken', 'taken2'].includes(each))).toBe(key);
    expect(parseTemplate(`\${input.${key}}`, ['input']).references[0].path).toEqual([key]);
  }
});

test('whatever the palette makes passes the check, is read back as its kind, and can be answered', () => {
  const form = design();
  for (const kind of paletteKinds) form.add(kind, kind);
  form.add('money', 'cost', 'rows');
  const { fields } = form.outline();
  expect(fields.filter(({ key }) => key !== 'cost').map(({ kind }) => kind)).toEqual(paletteKinds);
  expect([undefined, ...fields].flatMap((field) => customSettingsOf(form.outline(), field))).toEqual([]);
  expect(form.refused({ group: {} })).toEqual(['money']);

  const file = 'attachment:00000000-0000-4000-8000-000000000000';
  const answer = {
    ...{
      text: 'a',
      longText: 'b',
      number: -1.5,
      money: 2,
      date: '2030-01-31',
      yesNo: false,
      choice: 'option1',
    },
    ...{ choices: ['option2'], person: 'ann', file, lookup: 'desk', rows: [{ cost: 1 }] },
  };
  for (const key of Object.keys(answer)) form.edit((now, at) => setRequired(now, at(key), true));
  expect(form.refused({ group: {}, choices: [], rows: [] }).sort()).toEqual(Object.keys(answer).sort());
  expect(form.refused({ ...answer, group: {} })).toEqual([]);

  for (const key of ['file', 'lookup']) form.edit((now, at) => setSeveral(now, at(key), true));
  expect(form.refused({ ...answer, group: {}, file: [file], lookup: [] })).toEqual(['lookup']);
  for (const key of ['file', 'lookup']) form.edit((now, at) => setSeveral(now, at(key), false));
  expect(form.refused({ ...answer, group: {} })).toEqual([]);
});

test('an approval needs its reason only on rejection, under any keys, and can be taken away again', () => {
  const form = design('jsonSchema: { type: object, properties: { approved: { type: string } } }');
  form.edit((now) => makeApproval(now, t));
  expect([form.refused({}), form.refused({ decision: true })]).toEqual([['decision'], []]);
  form.edit((now, at) => renameField(now, at('decision'), 'verdict'));
  form.edit((now, at) => renameField(now, at('reason'), 'why'));
  expect(form.refused({ verdict: false, why: ' ' })).toEqual(['why']);
  expect(outcomeOf(form.form(), { verdict: false })).toBe('rejected');

  form.edit((now, at) => removeField(now, at('verdict')));
  expect(form.form().uiSchema).toEqual({ why: { 'ui:widget': 'textarea', 'ui:reason': true } });
  expect(Object.keys(form.form().jsonSchema)).toEqual(['type', 'properties']);
});

test('conditions follow their fields into groups and rows, and a hidden field never blocks an answer', () => {
  const form = design();
  for (const [kind, key] of Object.entries({
    money: 'amount',
    choices: 'tags',
    text: 'why',
    file: 'receipt',
    group: 'trip',
    rows: 'lines',
  }))
    form.add(kind, key);
  form.edit((now, at) => setRequired(now, at('why'), true));
  form.edit((now, at) => setShownWhen(now, at('why'), when(['amount'], 'above', 500)));
  form.edit((now, at) => setRequired(now, at('receipt'), when(['tags'], 'value', 'option2', true)));
  expect(form.refused({ trip: {}, amount: 500, tags: ['option1'] })).toEqual([]);
  expect(form.refused({ trip: {}, amount: 501, tags: ['option2'] }).sort()).toEqual(['receipt', 'why']);

  const move = (key, into) =>
    form.edit((now, at) => moveField(now, at(key), { holder: into ? at(into).inner : now.root }));
  expect(move('amount', 'lines')).toBe('condition');
  expect(move('tags', 'lines')).toBe('condition');
  for (const key of ['amount', 'tags']) move(key, 'trip');
  for (const key of ['why', 'receipt']) move(key, 'lines');
  form.edit((now, at) => renameField(now, at('trip'), 'journey'));
  form.edit((now, at) => followLabel(now, at('tags'), 1, 'Abroad'));
  const answer = { journey: { amount: 501, tags: ['abroad'] }, lines: [{}] };
  expect(form.refused(answer).sort()).toEqual(['lines.0.receipt', 'lines.0.why']);
  form.edit((_, at) => at('journey').ui.at('ui:visibleTo').set(['hr']));
  expect([form.refused(answer), form.refused(answer, ['hr']).length]).toEqual([[], 2]);

  // The rule moves to the innermost group that holds all its fields.
  move('receipt', 'journey');
  expect(form.form().jsonSchema.allOf).toBeUndefined();
  expect(form.refused(answer, ['hr']).sort()).toEqual(['journey.receipt', 'lines.0.why']);
  expect(form.edit((now, at) => dependentsOf(now, at('journey')).map(({ key }) => key))).toEqual(['why']);
  form.edit((now, at) => removeChoice(now, at('tags'), 1));
  expect(form.edit((now, at) => requiredWhen(now, at('receipt')))).toBeUndefined();
  form.edit((now, at) => removeField(now, at('journey')));
  expect(form.edit((_, at) => shownWhen(at('why')).tests)).toEqual([]);
});

test('a group that requires nothing can be left untouched, also in a row', () => {
  const form = design();
  form.add('rows', 'lines');
  form.add('group', 'extra', 'lines');
  form.add('text', 'note', 'extra');
  const { data, issues } = checkedAnswerOf(form.form(), { lines: [{}] });
  expect([issues, form.refused(data), form.refused({ lines: [{}] })]).toEqual([[], [], []]);
  form.edit((now, at) => setRequired(now, at('note'), true));
  expect(form.refused({ lines: [{}] })).toEqual(['lines.0.extra']);
});

test('a field cannot go into a group that waits for its answer', () => {
  const form = design();
  for (const [kind, key] of Object.entries({ number: 'first', yesNo: 'second', group: 'extra' }))
    form.add(kind, key);
  form.edit((now, at) => setShownWhen(now, at('second'), when(['first'], 'below', 0)));
  form.edit((now, at) => setShownWhen(now, at('extra'), when(['second'], 'value', true)));
  expect(form.edit((now, at) => moveField(now, at('first'), { holder: at('extra').inner }))).toBe(
    'condition',
  );
});

const written = `# Kept by finance
jsonSchema:
  type: object
  x-owner: finance
  definitions:
    address: { type: object, properties: { city: { type: string } } }
    contact: { required: [phone] }
  required: [kind]
  properties:
    # Decides the rest
    kind: { type: string, enum: [car, rail], x-code: 7 } # never empty
    billing: { $ref: '#/definitions/address' }
    phone: { type: string, pattern: '^[0-9]+$' }
    extra: { type: object, properties: { note: { type: string } } }
  allOf:
    - $ref: '#/definitions/contact'
    - if: { properties: { kind: { const: car } } }
      then: { properties: { plate: { type: string } }, required: [plate, kind] }
  dependencies:
    kind: [billing]
uiSchema:
  ui:order: [phone, kind, '*']
  ui:steps:
    - { title: First, fields: [kind, phone] }
  kind:
    ui:visibleTo: [finance] # by request
    ui:enumDisabled: [rail]
  extra:
    ui:displayIf: { or: [{ field: kind, value: [car, rail] }, { and: [{ field: billing.city, not: Bonn }] }] }
defaultValues:
  kind: car
`;

test('a form that a developer wrote shows what is custom, and a rename changes nothing but the name', () => {
  const form = design(written);
  expect(form.outline().fields.map(({ key, kind }) => `${key} ${kind}`)).toEqual([
    ...['phone text', 'kind choice', 'billing custom', 'extra group', 'note text', 'plate custom'],
  ]);
  const custom = (key) => form.edit((now, at) => customSettingsOf(now, at(key)));
  expect([undefined, 'kind', 'billing', 'note'].map(custom)).toEqual([
    ['x-owner', 'definitions', 'allOf', 'dependencies', 'ui:steps'],
    ['x-code', 'ui:enumDisabled'],
    ['$ref'],
    [],
  ]);
  const fieldOf = (...place) => fieldOfPlace(form.outline(), place)?.key;
  expect([
    fieldOf('jsonSchema', 'required', 0),
    fieldOf('uiSchema', 'extra', 'note'),
    fieldOf('jsonSchema'),
  ]).toEqual(['kind', 'note', undefined]);

  form.edit((now, at) => renameField(now, at('kind'), 'vehicle'));
  form.edit((now, at) => renameField(now, at('billing'), 'payer'));
  expect(form.text()).toBe(written.replaceAll('kind', 'vehicle').replaceAll('billing', 'payer'));
  // A shared definition may describe other fields too.
  expect(form.edit((now, at) => renameField(now, at('phone'), 'mobile'))).toBe('custom');
  expect(form.edit((now, at) => moveField(now, at('vehicle'), { holder: at('extra').inner }))).toBe('custom');
  expect(form.edit((now, at) => mentionsOf(now, at('extra')))).toEqual([]);
});

test('order, options and deletion keep what a developer wrote consistent', () => {
  const form = design(written);
  form.edit((now, at) => addField(now, { holder: now.root, before: at('kind') }, newField('date', { t })));
  form.edit((now, at) => moveField(now, at('note'), { holder: now.root, before: at('phone') }));
  expect(form.keys()).toEqual(['note', 'phone', 'date', 'kind', 'billing', 'extra', 'plate']);
  expect(form.form().uiSchema['ui:steps'][0].fields).toEqual(['date', 'kind', 'phone']);

  form.edit((_, at) => setChoiceTitle(at('kind'), 1, 'By train'));
  form.edit((_, at) => addChoices(at('kind'), 2, ['By air', 'by AIR']));
  form.edit((_, at) => moveChoice(at('kind'), 2, 0));
  form.edit((now, at) => removeChoice(now, at('kind'), 2));
  const choices = form.edit((_, at) => choicesOf(at('kind')).map(({ value, label }) => `${value}: ${label}`));
  expect(choices).toEqual(['byAir: By air', 'car: car', 'byAir2: by AIR']);
  expect(form.form().uiSchema.extra['ui:displayIf'].or[0]).toEqual({ field: 'kind', value: ['car'] });

  for (const key of ['date', 'extra']) form.edit((now, at) => removeField(now, at(key)));
  expect(form.form().uiSchema['ui:order']).toEqual(['note', 'phone', 'kind', 'billing', 'plate', '*']);
  expect(form.text().match(/# .*/g)).toEqual(written.match(/# .*/g));
});

test('a text of any shape opens', () => {
  const texts = ['[]', '7', 'jsonSchema: 7', 'jsonSchema: { type: array }', 'uiSchema: [1]'];
  for (const text of texts) expect(design(text).outline().takesFields).toBe(false);
  const odd = design(
    'jsonSchema: { properties: { a: true, b: null, c: { $ref: "#" } }, allOf: [7, { then: {} }] }',
  );
  expect(odd.keys()).toEqual(['a', 'b', 'c']);
  const now = odd.outline();
  expect(now.fields.flatMap((field) => mentionsOf(now, field))).toEqual([]);
});

test('a copy keeps its rules, and the order of two dates follows their keys', () => {
  const form = design();
  form.add('date', 'From');
  form.add('date', 'To');
  form.add('number', 'Days');
  form.edit((_, at) => at('to').ui.at('ui:notBefore').set('from'));
  form.edit((now, at) => setRequired(now, at('to'), when(['days'], 'above', 1)));
  form.edit((now, at) => duplicateField(now, at('to'), 'Latest'));
  form.edit((now, at) => renameField(now, at('from'), 'start'));
  expect(form.keys()).toEqual(['start', 'to', 'latest', 'days']);
  expect(form.refused({ days: 2 }).sort()).toEqual(['latest', 'to']);
  expect(form.refused({ start: '2030-01-02', to: '2030-01-02', latest: '2030-01-01' })).toEqual(['latest']);
  form.edit((now, at) => removeField(now, at('start')));
  expect(form.text()).not.toContain('notBefore');
});
