// biome-ignore-all lint/suspicious/noThenProperty: a JSON Schema keyword
import { expect } from 'vitest';
import { pureTest } from '../../../test/support/app.ts';
import { boolean, formOf, list, number, object, text } from '../../../test/support/forms.ts';
import { decisionOf, outcomeOf } from '../decision.ts';
import { attachmentsIn, fileFieldAt } from '../files.ts';
import { hiddenFields, validateAnswer } from './validate.ts';

/** What is passed on, or else the issues. */
function validate(form, given) {
  const { data, issues } = validateAnswer(form, given);
  return issues.length > 0 ? issues.map(({ path, message }) => `${path.join('.')} ${message}`.trim()) : data;
}
const when = (condition) => ({ 'ui:displayIf': condition });

pureTest('a hidden field is neither required nor passed on, down a chain of conditions', () => {
  const form = formOf(
    object({ travel: boolean, by: text, flight: text, note: text }, { required: ['travel', 'by', 'flight'] }),
    {
      by: when({ field: 'travel', value: true }),
      flight: when({ field: 'by', value: ['air', 'space'] }),
      note: when({ field: 'by', not: 'air' }),
    },
  );
  const stale = { travel: false, by: 'air', flight: 7, note: 'kept' };
  expect(validate(form, stale)).toEqual({ travel: false, note: 'kept' });
  expect(hiddenFields(form, stale)).toEqual([['by'], ['flight']]);
  expect(validate(form, { travel: true, by: 'air' })).toEqual(['flight is required']);
  expect(validate(form, { travel: true, by: 'air', flight: 'X1', note: 'gone' })).toEqual({
    travel: true,
    by: 'air',
    flight: 'X1',
  });
  expect(validate(form, undefined)).toEqual(['must be an object']);
  expect(validate(formOf({ required: ['a'], properties: { a: text } }), 'a')).toEqual(['must be an object']);
});

pureTest('conditions hide sections, read the row they are in, and may not undo each other', () => {
  const row = object({ kind: text, km: number }, { required: ['km'] });
  const form = formOf(
    object(
      { trip: object({ paid: boolean }), rows: list(row), bank: object({ iban: text }) },
      { required: ['bank'] },
    ),
    {
      rows: {
        items: {
          km: when({
            and: [
              { field: 'kind', value: 'car' },
              { field: 'trip.paid', not: true },
            ],
          }),
        },
      },
      bank: when({ or: [{ field: 'trip.paid', value: true }] }),
    },
  );
  expect(validate(form, { rows: [{ kind: 'bus', km: 1 }, { kind: 'car' }] })).toEqual([
    'rows.1.km is required',
  ]);
  expect(validate(form, { rows: [{ kind: 'bus', km: 1 }], bank: { iban: 'x' } })).toEqual({
    rows: [{ kind: 'bus' }],
  });
  // A required section that requires nothing may be left out.
  const paid = { trip: { paid: true }, rows: [{ kind: 'car' }] };
  expect(validate(form, paid)).toEqual({ ...paid, bank: {} });
  const strict = structuredClone(form);
  strict.jsonSchema.properties.bank.required = ['iban'];
  expect(validate(strict, paid)).toEqual(['bank is required']);

  const either = formOf(object({ a: boolean, b: boolean }), {
    a: when({ field: 'b', not: true }),
    b: when({ field: 'a', not: true }),
  });
  expect(validate(either, { a: true })).toEqual({ a: true });
  expect(validate(either, { a: true, b: true })).toEqual([expect.stringContaining('hide each other')]);
});

pureTest('a field of a schema conditional that no longer applies is dropped', () => {
  const form = formOf(
    object(
      { damaged: boolean, pet: { enum: ['none', 'cat'] } },
      {
        if: { required: ['damaged'], properties: { damaged: { const: true } } },
        then: { required: ['cost'], properties: { cost: number } },
        dependencies: {
          cost: { required: ['payer'], properties: { payer: text } },
          pet: {
            oneOf: [
              { properties: { pet: { const: 'none' } } },
              { required: ['age'], properties: { pet: { const: 'cat' }, age: number } },
            ],
          },
        },
      },
    ),
  );
  expect(validate(form, { damaged: false, cost: 5, payer: 'x', pet: 'none', age: 3, extra: 1 })).toEqual({
    damaged: false,
    pet: 'none',
  });
  expect(validate(form, { damaged: true, cost: 5, pet: 'cat', age: 'old' })).toEqual([
    'payer is required',
    'age must be a number',
  ]);
});

pureTest("a read-only field gets the form's own value, and a row keeps its own when rows move", () => {
  const form = formOf(
    object(
      {
        id: { ...text, readOnly: true, default: 'A1' },
        day: { ...text, format: 'date', readOnly: true },
        fee: number,
        unset: number,
        payee: object({ iban: text, note: text }),
        rows: list(object({ sku: { ...text, readOnly: true }, count: number })),
      },
      { required: ['id'] },
    ),
    {
      fee: { 'ui:disabled': true },
      unset: { 'ui:options': { readonly: true } },
      payee: { iban: { 'ui:readonly': true } },
    },
    { fee: 0, day: '', payee: { iban: 'DE1', note: 'a default' }, rows: [{ sku: 'x' }, { sku: 'y' }] },
  );
  const own = { id: 'A1', fee: 0, payee: { iban: 'DE1' } };
  expect(validate(form, {})).toEqual(own);
  expect(validate(form, { id: 'B2', fee: 'free', unset: 1, payee: { iban: 'XX' } })).toEqual(own);
  const rowsOf = (...skus) =>
    validate(form, { rows: skus.map((sku) => ({ sku })) }).rows.map(({ sku }) => sku);
  expect(rowsOf('y')).toEqual(['y']);
  expect(rowsOf('y', 'x')).toEqual(['y', 'x']);
  expect(validate(form, { rows: [{ sku: 'forged' }, { sku: 'y' }, { sku: 'y' }] })).toEqual([
    expect.stringMatching(/^rows.0 is none of the rows/),
    expect.stringMatching(/^rows.2 is none of the rows/),
  ]);
});

pureTest('a form that holds itself, and a long list, are accepted', () => {
  const form = formOf(
    object({
      id: { ...number, readOnly: true, default: 1 },
      next: { $ref: '#' },
      rows: list(object({ a: text, b: number })),
    }),
  );
  expect(validate(form, { next: { id: 2 } })).toEqual({ id: 1, next: { id: 1 } });
  expect(validate(form, { rows: Array(10_000).fill({ a: 'some text', b: 19.99 }) }).rows).toHaveLength(
    10_000,
  );
  const open = formOf({ ...form.jsonSchema, additionalProperties: true });
  expect(Object.keys(validate(open, JSON.parse('{"__proto__":{"id":5}}')))).toEqual(['__proto__', 'id']);
});

pureTest('only the approving value approves', () => {
  const plain = formOf(object({ approved: boolean }));
  const outcomes = (form, field, values) => values.map((value) => outcomeOf(form, { [field]: value }));
  expect(outcomes(plain, 'approved', [true, false, 'true', undefined])).toEqual([
    'approved',
    'rejected',
    'rejected',
    'completed',
  ]);
  const schema = object({ verdict: { enum: ['ok', 'no'] }, approved: text });
  const named = formOf(schema, { 'ui:decision': { field: 'verdict', approve: 'ok' } });
  expect(outcomes(named, 'verdict', ['ok', 'no'])).toEqual(['approved', 'rejected']);
  expect(decisionOf(formOf(schema, { 'ui:decision': 'verdict' }))).toEqual({ field: 'verdict' });
  expect(decisionOf(formOf(schema))).toBeUndefined();
});

pureTest('file fields hold references, and a data URL keeps to their rules', () => {
  const file = { ...text, format: 'attachment' };
  const form = formOf(
    object(
      {
        note: text,
        scans: list({ $ref: '#/$defs/file' }),
        fixed: { ...file, readOnly: true },
        photo: { ...text, format: 'data-url' },
      },
      { $defs: { file } },
    ),
    {
      scans: { 'ui:options': { accept: '.PDF, image/*', maxBytes: 9 } },
      photo: { 'ui:options': { accept: 'image/*', maxBytes: 2 } },
    },
  );
  const attachmentId = '0190c5a2-7b1e-7c3d-8e4f-123456789abc';
  const reference = `attachment:${attachmentId}`;
  expect(attachmentsIn(form, { note: reference, scans: [reference], photo: reference })).toEqual([
    { path: ['scans', 0], attachmentId },
    { path: ['photo'], attachmentId },
  ]);
  for (const path of [['scans'], ['scans', 3], ['scans', '3']])
    expect(fileFieldAt(form, path)).toEqual({ accept: ['.pdf', 'image/*'], maxBytes: 9 });
  for (const path of [[], ['note'], ['fixed'], ['constructor'], ['photo', 0]])
    expect(fileFieldAt(form, path)).toBeUndefined();
  expect(validate(form, { scans: ['data:image/png;base64,aGk='] })).toEqual([
    'scans.0 must be an attached file',
  ]);
  expect(validate(form, { photo: 'data:image/png;base64,aGk=' })).toHaveProperty('photo');
  expect(validate(form, { photo: 'data:text/html;base64,aGk5' })).toEqual([
    'photo must be a file of type image/*',
    'photo must be a file of at most 2 bytes',
  ]);
});
