// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are forms' templates
import { expect } from 'vitest';
import { pureTest } from '../../../test/support/app.ts';
import { checkForm } from './check-form.ts';

const text = { type: 'string' };
const fields = {
  type: 'object',
  properties: {
    a: text,
    approved: { type: 'boolean' },
    verdict: { enum: ['ok', 'no'] },
    items: { type: 'array', items: { type: 'object', properties: { cost: text } } },
  },
};
const check = (form, canEncrypt = true) =>
  checkForm({ jsonSchema: fields, uiSchema: {}, defaultValues: {}, ...form }, { canEncrypt });
const formIssues = (form) => check(form).map(({ path, message }) => `${path}: ${message}`);

pureTest('a valid form has no issues', () => {
  const uiSchema = {
    'ui:decision': { field: 'verdict', approve: 'ok' },
    'ui:contextVisibleTo': { 'employee.iban': ['hr'] },
    'ui:submitButtonOptions': { props: { disabled: false } },
    a: {
      'ui:sensitive': true,
      'ui:description': '${contextData.x}',
      'ui:options': { readonly: true, precision: 2 },
    },
    items: {
      items: { cost: { 'ui:visibleTo': ['finance'], 'ui:displayIf': { field: 'approved', not: true } } },
    },
    unknown: { 'ui:widget': 'textarea' },
  };
  expect(check({ uiSchema, defaultValues: { a: new Date(0) } })).toEqual([]);
  expect(check({ uiSchema }, false)).toEqual([
    { path: 'uiSchema.a.ui:sensitive', message: expect.stringContaining('no encryption key') },
  ]);
});

pureTest('every issue is listed, at its path', () => {
  const jsonSchema = {
    required: 'a',
    properties: {
      a: { pattern: '(?=x)' },
      b: { type: 'text', title: '${contextData.}' },
      c: { $ref: 'https://example.com/other.json' },
      d: { prefixItems: 1, 'ui:visibleTo': ['hr'] },
      e: { enum: [1, 1], default: '${process.env}' },
    },
  };
  expect(check({ jsonSchema, defaultValues: { a: ['${'] } }).map(({ path }) => path)).toEqual([
    'jsonSchema.required',
    'jsonSchema.properties.a.pattern',
    'jsonSchema.properties.b.type',
    'jsonSchema.properties.d.prefixItems',
    'jsonSchema.properties.d.ui:visibleTo',
    'jsonSchema.properties.e.enum',
    'jsonSchema.properties.c.$ref',
    'jsonSchema.properties.b.title',
    'jsonSchema.properties.e.default',
    'defaultValues.a[0]',
  ]);
});

pureTest('a schema that could hang or crash the server is refused', () => {
  const chain = (length, link) => ({
    $ref: '#/definitions/0',
    definitions: Object.fromEntries(
      Array.from({ length }, (_, at) => [
        at,
        at === length - 1 ? text : link({ $ref: `#/definitions/${at + 1}` }),
      ]),
    ),
  });
  const circular = {};
  circular.not = circular;
  for (const [jsonSchema, expected] of [
    [{ allOf: [{ $ref: '#' }] }, 'refers to itself'],
    [chain(40, (next) => ({ allOf: [next, next] })), 'more than 20000 schemas'],
    [chain(5000, (next) => next), 'more than 100 schemas deep'],
    [circular, 'more than 64 levels'],
    [{ enum: Array.from({ length: 60_000 }, (_, at) => at) }, 'more than 50000 values'],
    [{ title: 'x'.repeat(600_000) }, 'longer than'],
    [{ pattern: 'a{1000}'.repeat(60) }, 'repeats too much'],
    [{ patternProperties: { '(a)\\1': {} } }, 'backreferences'],
    [{ properties: { a: { $id: 'x' }, b: { $id: 'x' } } }, 'used twice'],
    [{ $ref: '#/constructor' }, 'must refer to a schema in this form'],
    [JSON.parse('{"properties":{"__proto__":{}}}'), 'JavaScript reserves'],
    [{ $schema: 'http://json-schema.org/draft-04/schema#' }, 'must name draft-07'],
    [{ title: '${1}'.repeat(2001) }, 'more than 2000 expressions'],
    [{ pattern: '(?i)[B-\u{1e900}]' }, 'sets a flag'],
    [{ $schema: { toString: 1 } }, 'must be text'],
    [{ const: () => 1 }, 'must be JSON'],
  ]) {
    expect(formIssues({ jsonSchema })).toEqual([expect.stringContaining(expected)]);
  }
});

pureTest('a protecting key that would have no effect is an issue', () => {
  const hr = ['hr'];
  for (const [uiSchema, expected] of [
    [{ a: { 'ui:visibleto': hr } }, 'a.ui:visibleto: is not known. Write "ui:visibleTo"'],
    [{ a: { visibleTo: hr } }, 'Write "ui:visibleTo"'],
    [{ a: { 'ui:options': { visibleTo: hr } } }, 'Write "ui:visibleTo"'],
    [{ a: { 'ui:sensitve': true } }, 'Write "ui:sensitive"'],
    [{ a: { 'ui:readOnly': true } }, 'Write "ui:readonly"'],
    [{ a: { 'ui:dispalyIf': {} } }, 'Write "ui:displayIf"'],
    [{ b: { 'ui:visibleTo': hr } }, 'is not on a field'],
    [{ items: { cost: { 'ui:visibleTo': hr } } }, 'is not on a field'],
    [{ 'ui:definitions': { '#/definitions/x': { a: { 'ui:visibleTo': hr } } } }, 'is not on a field'],
    [{ items: { items: { 'ui:visibleTo': hr } } }, 'belongs on a named field'],
    [{ a: { 'ui:visibleTo': 'hr' } }, 'must be a list of roles'],
    [{ a: { 'ui:sensitive': 'yes' } }, 'must be true or false'],
    [{ 'ui:readonly': true, a: { 'ui:readonly': false } }, 'cannot unlock'],
    [
      { a: { 'ui:displayIf': { or: [{ field: 'aproved', value: true }] } } },
      'or[0].field: "aproved" is not a field',
    ],
    [{ a: { 'ui:displayIf': { field: 'approved', equals: true } } }, 'must be { field, value }'],
    [{ a: { 'ui:displayIf': { field: 'approved', above: '5' } } }, 'above: must be a number'],
    [{ a: { 'ui:displayIf': { field: 'approved', below: 5 } } }, '"approved" is not a number'],
    [{ a: { 'ui:displayIf': { field: 'a', value: 'x' } } }, 'must not be the field that it shows'],
    [{ a: { 'ui:optionsFrom': 'Some ${contextData.x}' } }, 'must be one expression'],
    [{ a: { 'ui:options': { maxBytes: '1MB' } } }, 'positive whole number'],
    [{ 'ui:contextVisibleTo': { 'contextData.pay': hr } }, 'joined by dots'],
    [{ approved: { 'ui:visibleTo': hr } }, 'holds the decision'],
    [{ 'ui:decision': 'verdict', verdict: { 'ui:sensitive': true } }, 'holds the decision'],
    [{ 'ui:decision': 'verdikt' }, 'not a top-level field'],
    [{ 'ui:decision': 'a' }, 'must be a boolean, or list its values'],
    [{ 'ui:decision': { field: 'verdict', approve: 'OK' } }, 'must be one of the values'],
    [{ 'ui:decision': { field: 'verdict', aprove: 'ok' } }, '{ field, approve }'],
  ]) {
    expect(formIssues({ uiSchema })).toEqual([expect.stringContaining(expected)]);
  }
});
