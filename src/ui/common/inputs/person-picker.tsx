import { Combobox, InputBase, TextInput, useCombobox } from '@mantine/core';
import { useCallbackRef, useDebouncedValue, useId } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import type { Candidate, Colleague } from '../../../client/resources/people.ts';
import { limits } from '../../../core/limits.ts';
import { foldText } from '../../../core/text.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useLocalizer, useSession } from '../../session/session.ts';
import { errorMessage } from '../feedback/notice.tsx';
import { useSubmitGuard } from './use-submit-guard.ts';

/** Finds only the people who can take some work. */
export interface Candidates {
  /** Tells its cached results from those of others. */
  key: readonly unknown[];
  search(text: string): Promise<Candidate[]>;
}

type Found = Candidate & { isBarred?: boolean };

interface PersonPickerProps {
  id?: string;
  label?: ReactNode;
  description?: ReactNode;
  error?: ReactNode;
  required?: boolean;
  disabled?: boolean;
  autoFocus?: boolean;
  /** User ids that cannot be chosen. */
  without?: readonly string[];
  /** Without it, anyone in the directory is offered. */
  candidates?: Candidates;
  value: string | null;
  onChange(userId: string | null): void;
  /** Unresolved text to start with. */
  initialText?: string;
  /** Reports unresolved text, for a form that does not use the submit event. */
  onUnresolved?(text: string, problem: string): void;
}

/**
 * Finds a colleague by name. Text that matches no one, or several people, stays in the field and blocks its form's
 * submit. If the host has no directory, it is a plain field for a user name.
 */
export function PersonPicker(given: PersonPickerProps): ReactNode {
  const { without, candidates, initialText, onUnresolved, autoFocus, ...field } = given;
  const props = { ...field, 'data-autofocus': autoFocus || undefined };
  if (!useSession().me.hasDirectory) return <UserNameInput {...props} />;
  return <DirectorySearch {...props} {...{ without, candidates, initialText, onUnresolved }} />;
}

function UserNameInput({ value, onChange, description, ...field }: PersonPickerProps): ReactNode {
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

function DirectorySearch(props: PersonPickerProps): ReactNode {
  const { without = [], candidates, value, onChange, initialText, onUnresolved, error, ...field } = props;
  const { t, format, nameOf } = useLocalizer();
  const { client } = useSession();
  const input = useRef<HTMLInputElement>(null);
  // Empty while the field shows the chosen person.
  const [typed, setTyped] = useState(initialText ?? '');
  const [hasLeft, setHasLeft] = useState(!!initialText);
  const combobox = useCombobox();
  const { dropdownOpened, selectFirstOption, resetSelectedOption, setListId } = combobox;
  // Set early, because the field refers to the list before that is mounted.
  const listId = useId();
  useEffect(() => setListId(listId), [setListId, listId]);
  const wanted = typed.trim().replace(/\s+/g, ' ');
  const [debounced] = useDebouncedValue(wanted, 150);
  const search = hasLeft ? wanted : debounced;
  const query = useQuery({
    queryKey: ['people', 'search', search, candidates?.key],
    async queryFn(): Promise<Found[]> {
      if (!candidates) return client.people.search(search);
      const able = await candidates.search(search);
      if (able.length > 0 || !search) return able;
      // Someone who cannot be chosen must not read as a misspelt name.
      return (await client.people.search(search)).map((person) => ({ ...person, isBarred: true }));
    },
    // Who can take the work changes with every vote and absence.
    gcTime: candidates && 0,
  });

  // Results for earlier text are never shown, or a quick Enter would choose one of them.
  const results = search === wanted ? query.data : undefined;
  const isAllowed = ({ userId, isBarred }: Found): boolean => !isBarred && !without.includes(userId);
  const allNamed = wanted && results ? namedBy(wanted, results) : [];
  const named = allNamed.filter(isAllowed);
  const found = results && [...new Set([...named, ...results.filter(isAllowed)])];
  // Enter must not pick one of several people with the same name.
  const best = dropdownOpened && wanted && named.length < 2 ? found?.[0]?.userId : undefined;
  // biome-ignore lint/correctness/useExhaustiveDependencies: a list that opens or closes starts afresh.
  useEffect(() => {
    if (best) selectFirstOption();
    else resetSelectedOption();
  }, [best, dropdownOpened, selectFirstOption, resetSelectedOption]);

  const choose = useCallbackRef((userId: string) => {
    setTyped('');
    onChange(userId);
    combobox.closeDropdown();
  });
  const match = hasLeft && named.length === 1 ? named[0]?.userId : undefined;
  useEffect(() => {
    if (match) choose(match);
  }, [match, choose]);

  function findProblem(): string {
    if (!found && query.error && !query.isFetching) return errorMessage(t, query.error);
    if (!found) return t('This name is still being looked up.');
    if (allNamed.length > 0 && named.length === 0) return t('This person cannot be chosen here.');
    if (found.length === 0) return t('No one has this name.');
    if (found.length > 1) return t('Several people match. Choose one from the list.');
    return t('Choose the person from the list.');
  }
  const problem = wanted ? findProblem() : undefined;
  const report = useCallbackRef(onUnresolved);
  useEffect(() => {
    if (problem && !match) report(typed, problem);
  }, [typed, problem, match, report]);

  function leave(): void {
    setHasLeft(true);
    if (wanted && query.isError) void query.refetch();
  }
  // A submit that came before the lookup finished is repeated afterwards.
  const isSubmitDue = useRef(false);
  useSubmitGuard(input, () => {
    isSubmitDue.current = !!wanted;
    leave();
    return !!wanted;
  });
  useEffect(() => {
    if (!isSubmitDue.current || match || (wanted && query.isFetching)) return;
    isSubmitDue.current = false;
    if (!wanted) input.current?.form?.requestSubmit();
  });

  const chosenName = value && (query.data?.find(({ userId }) => userId === value)?.name ?? nameOf(value));
  const noneText = candidates ? t('No one who can take this matches') : t('No one matches');
  const emptyText = found ? noneText : t('Searching…');
  return (
    <Combobox store={combobox} withinPortal={false} keepMounted={false} onOptionSubmit={choose}>
      <Combobox.Target withExpandedAttribute>
        <InputBase
          {...field}
          ref={input}
          error={(hasLeft && !match && !query.isFetching && problem) || error}
          placeholder={t('Type a name')}
          maxLength={limits.maxIdLength}
          rightSection={<Combobox.Chevron />}
          rightSectionPointerEvents="none"
          value={typed || chosenName || ''}
          onChange={({ currentTarget }) => {
            isSubmitDue.current = false;
            setTyped(currentTarget.value);
            setHasLeft(false);
            // The text no longer shows the person who was chosen.
            if (value || !currentTarget.value.trim()) onChange(null);
            combobox.openDropdown();
          }}
          // In the middle of a search, Enter must not submit the form.
          onKeyDown={(event) => event.key === 'Enter' && wanted && event.preventDefault()}
          // The focus alone does not open the list, which would hide the rest of a dialog as it appears.
          onClick={() => combobox.openDropdown()}
          onBlur={() => {
            leave();
            combobox.closeDropdown();
          }}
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
          {found?.map(({ userId, name, title, away }) => (
            <Combobox.Option
              key={userId}
              value={userId}
              aria-selected={userId === value}
              fw={userId === value ? 600 : undefined}
            >
              {name ?? userId} {title && <small>· {title}</small>}{' '}
              {away && (
                <small>
                  ·{' '}
                  {t('Away from {first} until {last}', {
                    first: format.instant(away.from),
                    last: format.instant(away.until),
                  })}
                </small>
              )}
            </Combobox.Option>
          ))}
        </Combobox.Options>
        {!found?.length && (
          <Combobox.Empty role="status">
            {query.error ? errorMessage(t, query.error) : emptyText}
          </Combobox.Empty>
        )}
      </Combobox.Dropdown>
    </Combobox>
  );
}

const wordsOf = (text: string): string[] => foldText(text).split(/\s+/).filter(Boolean);

/**
 * Returns the results that the text identifies: by full name, or by whole words if there is only one result. A user
 * id alone is not enough, since "max" may be one Max's id and another's first name.
 */
function namedBy<Person extends Colleague>(text: string, found: readonly Person[]): Person[] {
  const words = wordsOf(text);
  const whole = found.filter(({ name, userId }) => wordsOf(name ?? userId).join(' ') === words.join(' '));
  if (whole.length > 0 || found.length > 1) return whole;
  return found.filter(({ name = '', userId }) =>
    words.every((word) => wordsOf(`${name} ${userId}`).includes(word)),
  );
}
