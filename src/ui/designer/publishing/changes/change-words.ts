import { jumpFields } from '../../../../documents/step-links.ts';
import { contextValuesAt, policyValues, type ValueChoice, valuesAt } from '../../../../documents/values.ts';
import { canonicalJson, getOwn, isObject, listOf, objectOf } from '../../../../forms/json.ts';
import { humanize } from '../../../i18n/formats.ts';
import type { Translator } from '../../../i18n/i18n.tsx';
import type { Localizer } from '../../../session/session.ts';
import { settingNames } from '../../frame/describe-place.ts';
import { describeCondition } from '../../pickers/conditions/describe-condition.ts';
import { fieldsOf, fieldTypeOf, formatLiteral } from '../../pickers/fields.ts';
import { isLiteral } from '../../pickers/syntax.ts';
import { readTemplate } from '../../pickers/text-template.ts';
import { stepsOf } from '../../process/edits/steps.ts';
import type { DefinitionKind } from '../definitions.ts';
import { type Change, fieldsIn, type Part, stepLabelsIn } from './changes.ts';

/** As in "Field “Amount” in “Review”". */
export function subjectOf(t: Translator, { part: { type, label }, within }: Change): string {
  const subject = {
    settings: t('General settings'),
    step: t('Step “{label}”', { label }),
    stage: t('Stage “{label}”', { label }),
    field: t('Field “{label}”', { label }),
  }[type];
  return within === undefined ? subject : t('{subject} in “{within}”', { subject, within });
}

function settingName(t: Translator, setting: string): string {
  // Here it is a setting of one field, and not the form's list.
  if (setting === 'required') return t('Required');
  // Deeper in a step, this key says who an escalation goes to.
  if (setting === 'to') return t('Reply to');
  return (getOwn(settingNames(t), setting) as string | undefined) || humanize(setting.replace(/^ui:/, ''));
}

const stepSettings = new Set<string>(['next', 'otherwise', 'to', ...jumpFields]);

/** One of the two versions. */
export interface Side {
  data: unknown;
  stepLabels: Map<string, string>;
  fields: Map<string, Part>;
}

export function sideOf(kind: DefinitionKind, data: unknown): Side {
  return { data, stepLabels: stepLabelsIn(data), fields: fieldsIn(kind, data) };
}

/** A setting with its two values. They are undefined where only the text can show them. */
interface DetailInWords {
  name: string;
  before?: string;
  after?: string;
}

/** The settings whose keys the author names, and whose values may read earlier ones. */
const valueSettings = new Set(['payload', 'contextData', 'result', 'input']);

/** What a step sends or shows is told value by value. */
export function detailsInWords(
  localizer: Localizer,
  sides: Side[],
  { part, details }: Change,
): DetailInWords[] {
  const { t, format } = localizer;
  function written(data: unknown, value: unknown): string {
    if (value === undefined || value === null) return t('not set');
    if (typeof value === 'boolean') return value ? t('Yes') : t('No');
    if (typeof value === 'number') return value.toLocaleString(format.locale, { maximumFractionDigits: 20 });
    if (Array.isArray(value)) return value.map((item) => written(data, item)).join(', ') || t('Nothing');
    if (typeof value !== 'string') return JSON.stringify(value);
    // The step may stand elsewhere in the other version.
    const path = stepsOf(data).find(({ fields }) => fields.id === part.key)?.path;
    return (path && readTemplate(value, fieldsOf(t, valuesAt(data, path)))) ?? value;
  }
  function valueByValue(name: string, values: unknown[]): DetailInWords[] {
    if (canonicalJson(values[0]) === canonicalJson(values[1])) return [];
    const keys = Object.keys({ ...objectOf(values[1]), ...objectOf(values[0]) });
    if (keys.length > 0 && values.every((value) => value === undefined || isObject(value)))
      return keys.flatMap((key) =>
        valueByValue(
          `${name} › ${humanize(key)}`,
          values.map((value) => getOwn(value, key)),
        ),
      );
    const [before, after] = sides.map(({ data }, index) => written(data, values[index]));
    return [{ name, before, after }];
  }
  return details.flatMap(({ setting, ...detail }) => {
    const [name, values] = [settingName(t, setting), [detail.before, detail.after]];
    if (part.type === 'step' && valueSettings.has(setting)) return valueByValue(name, values);
    const [before, after] = sides.map((side, index) =>
      valueInWords(localizer, side, part, setting, values[index]),
    );
    return { name, before, after };
  });
}

/** Undefined for a value that only the text can show. */
export function valueInWords(
  localizer: Localizer,
  { data, stepLabels, fields }: Side,
  part: Part,
  setting: string,
  value: unknown,
): string | undefined {
  const { t, format, nameOf } = localizer;
  function condition(when: unknown, values: ValueChoice[]): string {
    const words = describeCondition(localizer, when, values);
    return words.includes(t('a custom condition holds')) ? String(when) : words;
  }
  if (setting === 'when' && part.type === 'stage') {
    if (typeof value !== 'string') return t('always');
    return condition(value, part.stepPath ? contextValuesAt(data, part.stepPath) : policyValues(data));
  }
  if (setting === 'cases' && part.stepPath && Array.isArray(value)) {
    const values = valuesAt(data, part.stepPath);
    const paths = value.map((each) => {
      const next = String(getOwn(each, 'next') ?? '');
      const names = {
        condition: condition(getOwn(each, 'when'), values),
        step: stepLabels.get(next) ?? next,
      };
      return t('if {condition}, go to “{step}”', names);
    });
    return paths.join('; ');
  }
  if (setting === 'concurrency' && isObject(value))
    return valueInWords(localizer, { data, stepLabels, fields }, part, setting, value.limit);
  if (setting === 'ui:displayIf') return value ? shownWhen(localizer, fields, value) : t('always');
  if (setting === 'required' && isObject(value))
    return t('when {condition}', { condition: shownWhen(localizer, fields, value) });
  if (setting === 'ui:notBefore' && typeof value === 'string') return fields.get(value)?.label ?? value;
  if (value === undefined || value === null) return t('not set');
  if (typeof value === 'boolean') return value ? t('Yes') : t('No');
  if (typeof value === 'number') return format.number(value);
  if (typeof value === 'string') return stepSettings.has(setting) ? (stepLabels.get(value) ?? value) : value;
  if (Array.isArray(value)) {
    const items = value.map((item) => (isObject(item) ? item.title : item));
    return items.every((item) => typeof item === 'string' || typeof item === 'number')
      ? items.join(', ')
      : undefined;
  }
  if (setting !== 'assignTo' && setting !== 'startableBy') return undefined;
  const named = (list: string, name: (id: string) => string): string[] =>
    listOf([getOwn(value, list) ?? []].flat()).map((id) =>
      String(id).includes('${') ? String(id) : name(String(id)),
    );
  const people = [
    ...named('roles', (role) => t('anyone in the role {role}', { role: humanize(role) })),
    ...named('users', nameOf),
    ...(getOwn(value, 'requesterManager') ? [t('the requester’s manager')] : []),
  ];
  return people.length > 0 ? format.list(people, 'disjunction') : undefined;
}

function shownWhen(localizer: Localizer, fields: Side['fields'], condition: unknown): string {
  const { t, format } = localizer;
  const join = getOwn(condition, 'or') ? 'or' : 'and';
  const clauses = listOf(getOwn(condition, join)).map((each) => {
    const words = shownWhen(localizer, fields, each);
    return getOwn(each, 'field') ? words : t('({clauses})', { clauses: words });
  });
  if (clauses.length > 0) return format.list(clauses, join === 'or' ? 'disjunction' : 'conjunction');
  const key = String(getOwn(condition, 'field'));
  const field = fields.get(key) ?? fields.get(key.slice(key.lastIndexOf('.') + 1));
  const type = fieldTypeOf(field?.settings);
  const names = { value: t('is'), not: t('is not'), above: t('is more than'), below: t('is less than') };
  const [test = '', operator = ''] =
    Object.entries(names).find(([each]) => getOwn(condition, each) !== undefined) ?? [];
  const values = [getOwn(condition, test)].flat().filter(isLiteral);
  return t('{field} {operator} {value}', {
    field: field?.label ?? humanize(key),
    operator,
    value: format.list(
      values.map((each) => formatLiteral(localizer, type.item ?? type, each)),
      'disjunction',
    ),
  });
}
