import { jumpFields } from '../../../documents/step-links.ts';
import { contextValuesAt, policyValues } from '../../../documents/values.ts';
import { getOwn, isObject, listOf } from '../../../forms/json.ts';
import { humanize } from '../../i18n/formats.ts';
import type { Translator } from '../../i18n/i18n.tsx';
import type { Localizer } from '../../session/session.ts';
import { settingNames } from '../frame/describe-place.ts';
import { describeCondition } from '../pickers/describe-condition.ts';
import type { Change, Part } from './changes.ts';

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

export function settingName(t: Translator, setting: string): string {
  // Here it is a setting of one field, and not the form's list.
  if (setting === 'required') return t('Required');
  return (getOwn(settingNames(t), setting) as string | undefined) || humanize(setting.replace(/^ui:/, ''));
}

const stepSettings = new Set<string>(['next', 'otherwise', ...jumpFields]);

/** One of the two versions. */
export interface Side {
  data: unknown;
  stepLabels: Map<string, string>;
}

/** Undefined for a value that only the text can show. */
export function valueInWords(
  localizer: Localizer,
  { data, stepLabels }: Side,
  part: Part,
  setting: string,
  value: unknown,
): string | undefined {
  const { t, format, nameOf } = localizer;
  if (setting === 'when' && part.type === 'stage') {
    if (typeof value !== 'string') return t('always');
    const words = describeCondition(
      localizer,
      value,
      part.stepPath ? contextValuesAt(data, part.stepPath) : policyValues(data),
    );
    return words.includes(t('a custom condition holds')) ? value : words;
  }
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
