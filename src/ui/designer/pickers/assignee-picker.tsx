import { useDebouncedValue } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { Network, TextCursorInput, User } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ValueChoice } from '../../../documents/values.ts';
import { isTemplate } from '../../../expressions/template.ts';
import { getOwn, isObject, listOf } from '../../../forms/json.ts';
import { errorMessage } from '../../common/feedback/notice.tsx';
import { useLocalizer, useSession } from '../../session/session.ts';
import { Issues } from '../issues.tsx';
import type { Source } from '../source.ts';
import { CustomValue } from './custom-value.tsx';
import { fieldAt, fieldsOf } from './fields.ts';
import { type PillOption, PillPicker } from './pill-picker.tsx';
import { useRoleOptions } from './role-picker.tsx';
import { asTemplate, referenceOf } from './syntax.ts';

type Manager = 'requesterManager' | 'assigneeManager';
type Option = PillOption<string>;

interface Props {
  source: Source;
  values?: readonly ValueChoice[];
  label?: string;
  description?: string;
}

const noValues: ValueChoice[] = [];

/** An option's value is the key of its list and the name in it, or the key of a manager. */
const inList = (list: 'roles' | 'users', option: Option): Option => ({
  ...option,
  value: `${list} ${option.value}`,
});

/** Returns a function that lists whom an `assignTo` or an escalation's `to` names. */
export function useAssignees(values: readonly ValueChoice[] = noValues): (assignTo: unknown) => Option[] {
  const { t, nameOf } = useLocalizer();
  const { optionOf } = useRoleOptions();
  function computed(value: string): Option {
    const path = referenceOf(value);
    if (path?.join('.') === 'run.requester') return { value, label: t('The requester'), icon: User };
    const label = path
      ? t('Whoever is in “{field}”', { field: fieldAt(fieldsOf(t, values), path).label })
      : t('A custom choice');
    return { value, label, icon: TextCursorInput };
  }
  const namesIn = (list: unknown): string[] => [list ?? []].flat().map(String);
  return (assignTo) => [
    ...Object.entries({
      requesterManager: t('The requester’s manager'),
      assigneeManager: t('The manager of whoever has it'),
    }).flatMap(([value, label]) => (getOwn(assignTo, value) === true ? { value, label, icon: Network } : [])),
    ...namesIn(getOwn(assignTo, 'roles')).map((role) =>
      inList('roles', isTemplate(role) ? computed(role) : optionOf(role)),
    ),
    ...namesIn(getOwn(assignTo, 'users')).map((value) =>
      inList('users', isTemplate(value) ? computed(value) : { value, label: nameOf(value), icon: User }),
    ),
  ];
}

/** Edits `{ roles, users, requesterManager }`, or an escalation's `to`, whose manager is the assignee's. */
export function AssigneePicker({
  manager = 'requesterManager',
  ...props
}: Props & { manager?: Manager }): ReactNode {
  const { source, label } = props;
  const { t } = useLocalizer();
  const lists = [source.at('roles'), source.at('users')];
  const name = label ?? t('Who is asked');
  if (source.value !== undefined && (!isObject(source.value) || !lists.every(isList)))
    return <CustomValue source={source} label={name} />;
  const placeOf = (key: string): Source => source.at(key);
  return <Picker {...props} {...{ manager, placeOf }} label={name} assignTo={source.value} />;
}

/** Edits a list of people. */
export function PeoplePicker(props: Props & { label: string }): ReactNode {
  const { source, label } = props;
  if (!isList(source)) return <CustomValue source={source} label={label} />;
  return <Picker {...props} assignTo={{ users: source.value }} placeOf={() => source} />;
}

function isList({ value }: Source): boolean {
  return value === undefined || Array.isArray(value);
}

interface PickerProps extends Props {
  assignTo: unknown;
  /** Without it, only people are offered. */
  manager?: Manager;
  placeOf(key: string): Source;
}

function Picker({ source, values = noValues, assignTo, manager, placeOf, ...props }: PickerProps): ReactNode {
  const { t } = useLocalizer();
  const { client, me } = useSession();
  const roles = useRoleOptions();
  const assigneesOf = useAssignees(values);
  const [search, setSearch] = useState('');
  const [debounced] = useDebouncedValue(search, 150);
  const query = useQuery({
    queryKey: ['people', 'search', debounced, undefined],
    queryFn: () => client.people.search(debounced),
    enabled: me.hasDirectory,
  });
  // Results for earlier text are never shown, or a quick Enter would choose one of them.
  const found = debounced === search ? query.data : undefined;
  const people = (found ?? []).map(({ userId, name, title }) =>
    inList('users', { value: userId, label: name ?? userId, note: title ?? undefined, icon: User }),
  );
  // A field that may be empty would leave the task with no one.
  const fields = fieldsOf(t, values).filter(({ kind, isOptional }) => kind === 'person' && !isOptional);
  const options = [
    ...assigneesOf(manager && { [manager]: me.hasDirectory }),
    ...assigneesOf({ users: fields.map(({ expression }) => asTemplate(expression)) }),
    ...(manager ? roles.options.map((option) => inList('roles', option)) : []),
    ...people,
  ];
  function fromText(text: string): Option[] {
    const asRole = manager ? roles.fromText(text).map((option) => inList('roles', option)) : [];
    if (me.hasDirectory) return found || query.error ? [...people, ...asRole] : [];
    const asUser = { value: text, label: t('The user “{name}”', { name: text }), icon: User };
    return isTemplate(text) ? [] : [...asRole, inList('users', asUser)];
  }

  const chosen = assigneesOf(assignTo);
  function change(value: string, isAdded: boolean): void {
    const [, key = value, name] = /^(roles|users) (.*)$/s.exec(value) ?? [];
    const place = placeOf(key);
    const names = listOf(place.value).map(String);
    if (isAdded && name === undefined) place.set(true);
    else if (isAdded) place.insert(names.length, name);
    else if (chosen.length === 1) source.set(undefined);
    else if (name === undefined || names.length === 1) place.set(undefined);
    else place.at(names.indexOf(name)).set(undefined);
  }
  const pending = me.hasDirectory && !found ? t('Searching…') : undefined;
  return (
    <div>
      <PillPicker
        {...props}
        {...{ chosen, options, fromText }}
        placeholder={manager ? t('Choose a role or a person') : t('Type a name')}
        emptyText={query.error ? errorMessage(t, query.error) : pending}
        onSearch={setSearch}
        onAdd={(value) => change(value, true)}
        onRemove={(value) => change(value, false)}
      />
      <Issues source={source} />
    </div>
  );
}
