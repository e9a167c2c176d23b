// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are expressions
import { expect, test } from 'vitest';
import { createFormats } from '../../../i18n/formats.ts';
import { describeRules } from './describe-rules.ts';

const t = (text, values = {}) => text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
const localizer = { t, format: createFormats('en-US', 'UTC'), nameOf: (id) => id };

test.each([
  ['${(person.attributes.limit ?? 0) >= contextData.total}', 'their limit covers Total'],
  [
    "${person.attributes.costCenter === contextData.costCenter && person.roles.includes('audit')}",
    'their cost center is Cost center and their list of roles includes “audit”',
  ],
  ['${person.attributes.grade * 2 > 7}', 'a custom condition holds'],
])('%s is said in words', (eligibleIf, words) => {
  expect(describeRules(localizer, { defaultRules: { eligibleIf } })).toEqual([
    `Someone may answer only if ${words}.`,
  ]);
});
