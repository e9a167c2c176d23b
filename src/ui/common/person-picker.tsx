import { Combobox, InputBase, TextInput, useCombobox } from '@mantine/core';
import { useDebouncedValue, useId } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useState } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import { useSession } from '../session/session.ts';
import { useNames } from '../session/use-names.ts';
import { explain } from './failure.tsx';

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
export function PersonPicker({ without = [], autoFocus, ...field }: Props): ReactNode {
  const props = { ...field, 'data-autofocus': autoFocus || undefined };
  return useSession().hasDirectory ? <Search {...props} without={without} /> : <UserName {...props} />;
}

function UserName({ value, onChange, description, ...field }: Props): ReactNode {
  const { t } = useI18n();
  const [typed, setTyped] = useState('');
  return (
    <TextInput
      {...field}
      description={
        <>
          {description} {t('Type the exact name that they sign in with.')}
        </>
      }
      placeholder={t('User name')}
      autoCapitalize="none"
      spellCheck={false}
      value={typed.trim() === (value ?? '') ? typed : (value ?? '')}
      onChange={({ currentTarget }) => {
        setTyped(currentTarget.value);
        onChange(currentTarget.value.trim() || null);
      }}
    />
  );
}

function Search({ without, value, onChange, ...field }: Props): ReactNode {
  const { t } = useI18n();
  const { client } = useSession();
  const nameOf = useNames();
  // Undefined while the field shows who is chosen.
  const [typed, setTyped] = useState<string>();
  const combobox = useCombobox({ onDropdownClose: () => setTyped(undefined) });
  const { dropdownOpened, selectFirstOption, resetSelectedOption, setListId } = combobox;
  // Set ahead, since the field points to the list before that is mounted.
  const listId = useId();
  useEffect(() => setListId(listId), [setListId, listId]);
  const wanted = typed?.trim() ?? '';
  const [search] = useDebouncedValue(wanted, 150);
  const query = useQuery({
    queryKey: ['people', 'search', search],
    queryFn: () => client.people.search(search),
  });
  // The results for earlier text are never offered, or a quick Enter would choose among them.
  const found =
    search === wanted ? query.data?.filter(({ userId }) => !without?.includes(userId)) : undefined;
  const best = dropdownOpened && wanted ? found?.[0]?.userId : undefined;
  // biome-ignore lint/correctness/useExhaustiveDependencies: a list that opens or closes starts afresh.
  useEffect(() => {
    if (best) selectFirstOption();
    else resetSelectedOption();
  }, [best, dropdownOpened, selectFirstOption, resetSelectedOption]);

  const chosenName = value && (query.data?.find(({ userId }) => userId === value)?.name ?? nameOf(value));
  const absence = query.error ? explain(t, query.error) : found ? t('No one matches') : t('Searching…');
  return (
    <Combobox
      store={combobox}
      withinPortal={false}
      keepMounted={false}
      onOptionSubmit={(userId) => {
        onChange(userId);
        combobox.closeDropdown();
      }}
    >
      <Combobox.Target withExpandedAttribute>
        <InputBase
          {...field}
          placeholder={t('Type a name')}
          rightSection={<Combobox.Chevron />}
          rightSectionPointerEvents="none"
          value={typed ?? chosenName ?? ''}
          onChange={({ currentTarget }) => {
            setTyped(currentTarget.value);
            if (value && currentTarget.value === '') onChange(null);
            combobox.openDropdown();
          }}
          // In the middle of a search, Enter must not submit the form with whoever was chosen before.
          onKeyDown={(event) => event.key === 'Enter' && wanted && event.preventDefault()}
          onFocus={() => combobox.openDropdown()}
          onClick={() => combobox.openDropdown()}
          onBlur={() => combobox.closeDropdown()}
        />
      </Combobox.Target>
      <Combobox.Dropdown bg="var(--bf-background)" bd="1px solid var(--bf-border)">
        <Combobox.Options
          id={listId}
          aria-label={t('Matches')}
          tabIndex={-1}
          mah={180}
          style={{ overflowY: 'auto' }}
        >
          {found?.map(({ userId, name, title }) => (
            <Combobox.Option
              key={userId}
              value={userId}
              aria-selected={userId === value}
              fw={userId === value ? 600 : undefined}
            >
              {name ?? userId} {title && <small>· {title}</small>}
            </Combobox.Option>
          ))}
        </Combobox.Options>
        {!found?.length && <Combobox.Empty role="status">{absence}</Combobox.Empty>}
      </Combobox.Dropdown>
    </Combobox>
  );
}
