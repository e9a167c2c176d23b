import { jumpFields } from '../../../documents/step-links.ts';
import { contextValuesAt, policyValues } from '../../../documents/values.ts';
import { getOwn, isObject, listOf } from '../../../forms/json.ts';
import { humanize } from '../../i18n/formats.ts';
import type { Translator } from '../../i18n/i18n.tsx';
import type { Localizer } from '../../session/session.ts';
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
  const names: Record<string, string> = {
    id: t('Name'),
    name: t('Name'),
    label: t('Name'),
    title: t('Title'),
    'ui:title': t('Title'),
    description: t('Description'),
    type: t('Kind'),
    format: t('Kind'),
    'ui:widget': t('Appearance'),
    required: t('Required'),
    default: t('Filled in at first'),
    enum: t('Choices'),
    oneOf: t('Choices'),
    minimum: t('Lowest value'),
    maximum: t('Highest value'),
    'ui:displayIf': t('When it is shown'),
    'ui:visibleTo': t('Who sees it'),
    'ui:decision': t('Which answer approves'),
    startableBy: t('Who may start it'),
    inputForm: t('Request form'),
    form: t('Form'),
    when: t('Condition'),
    cases: t('Conditions'),
    assignTo: t('Who is asked'),
    quorum: t('Approvals needed'),
    parallel: t('At the same time as the stage before'),
    eligibleIf: t('Who may answer'),
    excludeRequester: t('The requester may not answer'),
    distinctApprovers: t('A different person at each stage'),
    dueDate: t('Due'),
    remindAfter: t('Reminders'),
    escalate: t('Escalation'),
    expireAfter: t('Expires after'),
    contextData: t('What people are shown'),
    taskType: t('Task type'),
    policy: t('Policy'),
    target: t('Operation'),
    payload: t('What is sent'),
    compensate: t('How it is undone'),
    state: t('Status'),
    result: t('Result'),
    next: t('Next step'),
    otherwise: t('Otherwise'),
    onRejection: t('If it is rejected'),
    onError: t('If it fails'),
    onTimeout: t('If time runs out'),
    onExpiry: t('If it expires'),
  };
  return Object.hasOwn(names, setting) ? (names[setting] as string) : humanize(setting.replace(/^ui:/, ''));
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
