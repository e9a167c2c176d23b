import { MultiSelect, TagsInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import { useSession } from '../session/session.ts';
import { useNames } from '../session/use-names.ts';
import { useClosingList } from './use-closing-list.ts';
import { usePeopleSearch } from './use-people-search.ts';

interface Props {
  value: string[];
  error: ReactNode;
  onChange(userIds: string[]): void;
}

/** As `PersonPicker`, for several people. */
export function PeopleField(props: Props): ReactNode {
  const { t } = useI18n();
  const nameOf = useNames();
  const [typed, setTyped] = useState('');
  const list = useClosingList();
  const { found, isCurrent } = usePeopleSearch(typed);
  const field = { ...props, label: t('People'), 'data-autofocus': true };
  if (!useSession().hasDirectory) return <TagsInput {...field} placeholder={t('User name')} />;
  const names = new Map([
    ...props.value.map((userId) => [userId, nameOf(userId)] as const),
    ...found.map(({ userId, name }) => [userId, name ?? userId] as const),
  ]);
  return (
    <MultiSelect
      {...field}
      {...list}
      searchable
      hidePickedOptions
      selectFirstOptionOnChange
      placeholder={t('Type a name')}
      nothingFoundMessage={isCurrent ? t('No one matches') : t('Searching…')}
      data={Array.from(names, ([value, label]) => ({ value, label }))}
      filter={({ options }) => options}
      onSearchChange={setTyped}
    />
  );
}
