import { Select, TextInput } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import { useSession } from '../session/session.ts';
import { useNames } from '../session/use-names.ts';

interface Props {
  id?: string;
  label?: ReactNode;
  description?: ReactNode;
  error?: ReactNode;
  required?: boolean;
  disabled?: boolean;
  autoFocus?: boolean;
  /** Who cannot be chosen. */
  without?: readonly string[];
  value: string | null;
  onChange(userId: string | null): void;
}

/** Finds a colleague by name. A host without a directory has no names to give, and then it takes a user name. */
export function PersonPicker({ without = [], autoFocus, value, onChange, ...field }: Props): ReactNode {
  const { t } = useI18n();
  const { client } = useSession();
  const nameOf = useNames();
  const [typed, setTyped] = useState('');
  const [search] = useDebouncedValue(value && typed === nameOf(value) ? '' : typed, 150);
  const { data: found = [], isFetching } = useQuery({
    queryKey: ['people', 'search', search],
    queryFn: () => client.people.search(search),
    placeholderData: keepPreviousData,
  });
  const props = { ...field, 'data-autofocus': autoFocus || undefined };
  if (!useSession().hasDirectory) {
    return (
      <TextInput
        {...props}
        placeholder={t('User name')}
        value={value ?? ''}
        onChange={(event) => onChange(event.currentTarget.value.trim() || null)}
      />
    );
  }
  const people = new Map(
    found.filter(({ userId }) => !without.includes(userId)).map((person) => [person.userId, person]),
  );
  if (value && !people.has(value))
    people.set(value, { userId: value, name: nameOf(value), title: undefined });
  return (
    <Select
      {...props}
      searchable
      placeholder={t('Type a name')}
      nothingFoundMessage={isFetching ? t('Searching…') : t('No one matches')}
      data={Array.from(people.values(), ({ userId, name }) => ({ value: userId, label: name ?? userId }))}
      filter={({ options }) => options}
      renderOption={({ option }) => (
        <span>
          {option.label}{' '}
          <span style={{ opacity: 0.8 }}>
            {people.get(option.value)?.title && `· ${people.get(option.value)?.title}`}
          </span>
        </span>
      )}
      selectFirstOptionOnChange
      value={value}
      onChange={onChange}
      onSearchChange={setTyped}
    />
  );
}
