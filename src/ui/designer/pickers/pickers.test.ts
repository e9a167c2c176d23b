// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are expressions

import { expect, test } from 'vitest';
import { numberMistakes } from '../../../approvals/numbers.ts';
import { environmentOf } from '../../../approvals/stages.ts';
import { checkDeadline } from '../../../calendars/calendars.ts';
import { valuesAt } from '../../../documents/values.ts';
import { parseTemplate } from '../../../expressions/template.ts';
import { eligibilityTest } from '../../../tasks/rules/eligibility.ts';
import { createFormats } from '../../i18n/formats.ts';
import { followRename } from '../process/edits/references.ts';
import { changeRule, operatorsOf, writeCondition } from './conditions/condition.ts';
import { conditionFieldsOf } from './conditions/condition-fields.ts';
import { describeCondition } from './conditions/describe-condition.ts';
import { readCondition } from './conditions/read-condition.ts';
import { fieldsOf } from './fields.ts';
import { readLimit, writeLimit } from './limit.ts';
import { readTemplate, writeTemplate } from './text-template.ts';
import { businessUnits, elapsedUnits, readTime, writeTime } from './time.ts';

const t = (text, values = {}) => text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
const localizer = { t, format: createFormats('en-US', 'UTC'), nameOf: (id) => id.toUpperCase() };
const hostile = 'It\'s "${1}" \\ }\n';

/** For each field: its schema, the value that a rule names, and a lesser or different one. */
const kinds = {
  Amount: [{ type: 'number', format: 'money', 'x-currency': 'EUR' }, 5000.5, -900],
  Fee: [{ type: 'string', format: 'money' }, 1000, '900.00'],
  Start: [{ type: 'string', format: 'date' }, '2030-05-01', '2030-04-30'],
  Sent: [{ type: 'string', format: 'date-time' }, '2030-05-01T10:00:00.000Z', '2030-05-01T11:00:00+02:00'],
  Urgent: [{ type: 'boolean' }, true, false],
  Kind: [{ type: 'string', enum: ['a', 'b'], enumNames: ['Travel', 'Books'] }, 'a', 'b'],
  Owner: [{ type: 'string', format: 'person' }, 'ann', 'max'],
  'The note': [{ type: 'string' }, hostile, 'other'],
  Tags: [{ type: 'array', items: { type: 'string' } }, 'x', ['y']],
};
const valuesOf = (isOptional) =>
  Object.entries(kinds).map(([label, [schema]]) => ({
    expression: `contextData['${label}']`,
    label,
    schema,
    isOptional,
  }));
const [required, optional] = [valuesOf(false), valuesOf(true)];
const fieldOf = (label, values = required) => fieldsOf(t, values).find((field) => field.label === label);
const ruleOf = (field, ...changes) => [{ field }, ...changes].reduce(changeRule, { operator: '==' });
const write = (...rules) => writeCondition({ match: 'all', rows: rules.map((rule) => ({ rule })) });
const parse = (text, strict = true) => parseTemplate(text, ['contextData'], { strict });
const holds = (text, data, strict = true) => parse(text, strict).condition(environmentOf(data, 0));

test('every test of every kind of field means what it says, also when the field is empty, and is read back', () => {
  // For the value itself, a lesser or different one, and none.
  const truths = {
    '==': [true, false, false],
    '!=': [false, true, true],
    '>=': [true, false, false],
    '>': [false, false, false],
    '<=': [true, true, false],
    '<': [false, true, false],
    in: [true, false, false],
    notIn: [false, true, true],
    has: [true, false, false],
    lacks: [false, true, true],
    filled: [true, true, false],
    empty: [false, false, true],
  };
  for (const values of [required, optional])
    for (const field of fieldsOf(t, values))
      for (const operator of operatorsOf(field)) {
        const [, value, lesser] = kinds[field.label];
        const rule = ruleOf(field, { operator }, { value });
        const text = write(rule);
        const same = field.item ? [value] : field.isText ? String(value) : value;
        const answers = field.isOptional ? [same, lesser, undefined, null] : [same, lesser];
        for (const strict of [true, false])
          expect(
            answers.map((each) => holds(text, { [field.label]: each }, strict)),
            text,
          ).toEqual(answers.map((_, at) => truths[operator][Math.min(at, 2)]));
        expect(numberMistakes(text)).toEqual([]);
        const { rows } = readCondition(write(rule, rule), fieldsOf(t, values));
        expect(
          rows.map((row) => write(row.rule)),
          text,
        ).toEqual([text, text]);
        expect(readCondition(text, fieldsOf(t, values)).rows, text).toHaveLength(1);
      }
});

test('a field that must be there is not guarded, so a request without it cannot skip a stage', () => {
  expect(() => holds(write(ruleOf(fieldOf('Amount'), { value: 5 })), {})).toThrow('has no value');
  const against = write(ruleOf(fieldOf('Amount'), { other: fieldOf('Fee', optional) }));
  expect(
    [{ Fee: '900' }, { Fee: '1100' }, {}].map((fee) => holds(against, { Amount: 1000, ...fee })),
  ).toEqual([true, false, false]);
  expect(describeCondition(localizer, against, required)).toBe('Amount is at least Fee');
});

test('a half-filled row is refused, and is still that row when it is read', () => {
  const rules = fieldsOf(t, optional).flatMap((field) =>
    operatorsOf(field)
      .slice(0, -2)
      .map((operator) => ruleOf(field, { operator }, { value: undefined })),
  );
  for (const rule of [{ operator: '==' }, ...rules]) {
    const text = write(ruleOf(fieldOf('Urgent')), rule);
    expect(() => parse(text), text).toThrow('This is not finished');
    expect(write(...readCondition(text, fieldsOf(t, optional)).rows.map((row) => row.rule))).toBe(text);
  }
});

test('conditions that were written by hand read as sentences, or stay as they are', () => {
  const sentences = {
    '5000 <= Amount': 'Amount is at least €5,000.00',
    '(Amount ?? 0) < 10': 'Amount is less than €10.00 (or is empty)',
    '!(Amount > -1)': 'Amount is at most -€1.00',
    'Kind === "a" || !Urgent': 'Kind is Travel or Urgent is No',
    "(Urgent ?? false) && Owner !== 'ann'": 'Urgent is Yes and Owner is not ANN',
    "!['a', 'b'].includes(Kind)": 'Kind is none of Travel or Books',
    'Tags.length > 0 && Start != null': 'Tags is filled in and Start is filled in',
    "(Start < '2030-05-01')": 'Start is before May 1, 2030',
    'contextData?.supplier.isNew': 'Supplier is new is Yes',
    'Amount * 2 > 5 && Urgent': 'a custom condition holds and Urgent is Yes',
    "Amount > '5'": 'a custom condition holds',
    'Start === null': 'a custom condition holds',
    'Amount >': 'a custom condition holds',
  };
  const written = (text) => `\${${text.replace(/\b[A-Z]/g, 'contextData.$&')}}`;
  for (const [text, sentence] of Object.entries(sentences))
    expect(describeCondition(localizer, written(text), required)).toBe(sentence);

  for (const text of [
    'Urgent ? Amount>1 : false',
    'Urgent ?? Amount>1',
    'Urgent && Amount>1 || Amount===7',
  ]) {
    const { match, rows } = readCondition(written(text), fieldsOf(t, required));
    const neutral = ruleOf(fieldOf('Amount'), { operator: match === 'all' ? 'filled' : 'empty' });
    const longer = writeCondition({ match, rows: [...rows, { rule: neutral }] });
    for (const Urgent of [true, false])
      for (const Amount of [0, 7])
        expect(holds(longer, { Urgent, Amount }), longer).toBe(holds(written(text), { Urgent, Amount }));
  }
});

test('totals, rows, days and groups mean what they say, also when something is empty, and are read back', () => {
  const day = { type: 'string', format: 'date' };
  const row = { properties: { cost: { type: 'number' }, kind: { type: 'string', enum: ['air', 'rail'] } } };
  const input = { type: 'object', properties: { trips: { type: 'array', items: row }, from: day, to: day } };
  const values = valuesAt({ input }, []);
  const fields = conditionFieldsOf(t, values);
  const rule = (label, operator, value) => ({
    rule: ruleOf(
      fields.find((each) => each.label === label),
      { operator },
      { value },
    ),
  });
  const group = {
    match: 'all',
    rows: [rule('Kind in Trips', 'has', 'air'), rule('Days from From to To', '>', 2)],
  };
  const rows = [rule('Total Cost in Trips', '>', 0.3), { group }, rule('Highest Cost in Trips', '<', 0)];
  const text = writeCondition({ match: 'any', rows });
  expect(describeCondition(localizer, text, values)).toBe(
    'Total Cost in Trips is more than 0.3, (Kind in Trips is, in any row, air and Days from From to To is more than 2), or Highest Cost in Trips is less than 0',
  );
  const byAir = { trips: [{}, { kind: 'air' }], from: '2030-03-30' };
  for (const strict of [true, false])
    for (const [given, expected] of [
      [{}, false],
      [{ trips: [] }, false],
      [{ trips: [{ cost: 0.1 }, {}, { cost: 0.2 }] }, false],
      [{ trips: [{ cost: 0.1 }, { cost: 0.21 }] }, true],
      [{ trips: [{ cost: -1 }] }, true],
      [byAir, false],
      [{ ...byAir, to: '2030-03-31' }, false],
      [{ ...byAir, to: '2030-04-01' }, true],
    ]) {
      const environment = { ...environmentOf({}, 0), values: { input: given } };
      const result = parseTemplate(text, ['input'], { strict }).condition(environment);
      expect(result, JSON.stringify(given)).toBe(expected);
    }
  expect(() => holds("${contextData.trips.pluck('cots').sum() > 5}", byAir)).toThrow('Row 1 has no "cots"');

  const sent = conditionFieldsOf(t, [{ ...values[0], expression: 'contextData.trips' }]);
  const limit = { attribute: 'limit', field: sent[1] };
  expect(readLimit(writeLimit(limit), sent)).toEqual(limit);
  const isEligible = eligibilityTest([writeLimit(limit)], { trips: [{ cost: 6 }, { cost: 5 }] }, 0);
  expect([10, 11].map((own) => isEligible({ userId: 'ann', roles: [], attributes: { limit: own } }))).toEqual(
    [false, true],
  );

  const document = { steps: [{ id: 'a', type: 'decision', cases: [{ when: text }] }] };
  const renamed = (from, to) => followRename(document, from.split('.'), to.split('.'))[0].value;
  expect(renamed('input.trips.cost', 'input.trips.fare')).toBe(text.replaceAll('cost', 'fare'));
  expect(renamed('input.trips', 'input.legs')).toBe(text.replaceAll('trips', 'legs'));
});

test('typed text stays text, beside the values that are put into it', () => {
  const fields = fieldsOf(t, required);
  const typed = `${hostile}\${Amount} {Tags} {Other} \${contextData.Owner}`;
  const template = writeTemplate(typed, fields, true);
  const shown = (text) => parse(text).value(environmentOf({ Amount: 5, Tags: ['a', 'b'] }, 0));
  expect(shown(template)).toBe(`${hostile}$5 a, b {Other} \${contextData.Owner}`);
  expect(readTemplate(template, fields)).toBe(typed);
  expect([true, false].map((asText) => shown(writeTemplate('{Amount}', fields, asText)))).toEqual(['5', 5]);
  for (const custom of ['${contextData.Amount * 2}', 'Just {Amount}', '${'])
    expect(readTemplate(custom, fields)).toBeUndefined();
});

test('times and limits are ones that the engine accepts', () => {
  const fields = fieldsOf(t, required);
  for (const unit of [...elapsedUnits, ...businessUnits])
    for (const amount of [1, 2.5]) {
      checkDeadline(writeTime({ amount, unit }), 'The time');
      expect(readTime(writeTime({ amount, unit }), fields)).toEqual({ amount, unit });
    }
  const onStart = writeTime({ field: fieldOf('Start') });
  expect(parse(onStart).value(environmentOf({ Start: '2030-05-01' }, 0))).toEqual(new Date('2030-05-01'));
  const local = { field: fieldOf('Start'), timeZone: 'America/New_York' };
  expect(readTime(writeTime(local), fields)).toEqual(local);
  expect(parse(writeTime(local)).value(environmentOf({ Start: '2030-05-01' }, 0))).toEqual(
    new Date('2030-05-01T04:00Z'),
  );
  expect(['4h', '2 Working Days', '3M', '1h 30m', 5].map((time) => readTime(time, fields)?.unit)).toEqual([
    'hours',
    'business days',
    undefined,
    undefined,
    undefined,
  ]);

  const limit = { attribute: 'sign off', field: fieldOf('Fee', optional) };
  const isEligible = (data, attributes) =>
    eligibilityTest([writeLimit(limit)], data, 0)({ userId: 'ann', roles: [], attributes });
  expect([1000, 900, undefined].map((own) => isEligible({ Fee: '1000.00' }, { 'sign off': own }))).toEqual([
    true,
    false,
    false,
  ]);
  expect(isEligible({}, {})).toBe(true);
  expect(readLimit(writeLimit(limit), fields)).toEqual(limit);
  expect(readLimit("${person.roles.includes('a')}", fields)).toBeUndefined();
});
