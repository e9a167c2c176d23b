import { Combobox, Loader, useCombobox } from '@mantine/core';
import { useCallbackRef, useDebouncedValue } from '@mantine/hooks';
import type { WidgetProps } from '@rjsf/utils';
import { useInfiniteQuery } from '@tanstack/react-query';
import { Search, X } from 'lucide-react';
import { type ReactNode, use, useEffect, useRef, useState } from 'react';
import { limits } from '../../../core/limits.ts';
import { foldText } from '../../../core/text.ts';
import type { LookupItem, LookupPage, LookupValue } from '../../../lookups/lookup.ts';
import { BackendContext } from '../../common/values/form-backend.ts';
import { type LookupSource, useLookupLabel, useRememberLabel } from '../../common/values/lookup-label.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useField, useForm, useWidgetStatus } from '../contexts.ts';
import { fieldAt, lookupOf } from '../model/fields.ts';
import { IconButton } from '../rjsf/field-template.tsx';
import { Control } from './control.tsx';
import classes from './widgets.module.css';

const isValue = (value: unknown): value is LookupValue =>
  typeof value === 'number' || (typeof value === 'string' && value !== '');

/** Chooses one value, or several for a list, from one of the host's look-ups. */
export function LookupWidget(props: WidgetProps): ReactNode {
  const { schema, value, required, disabled, readonly, onChange } = props;
  const { path } = useField();
  const field = fieldAt(useForm().form, path);
  const source = { name: lookupOf(field) as string, path };
  const box = useRef<HTMLDivElement>(null);
  const chosen = [value].flat().filter(isValue);
  const label = useLookupLabel(source, field.isList ? undefined : chosen[0]);
  if (!field.isList)
    return (
      <Picker
        of={props}
        source={source}
        chosen={chosen}
        label={label}
        onPick={onChange}
        onClear={() => onChange(undefined)}
      />
    );

  const keepFocus = (): void =>
    box.current?.closest<HTMLElement>('[data-key]')?.focus({ preventScroll: true });
  const maxItems = schema.maxItems ?? Number.POSITIVE_INFINITY;
  function toggle(picked: LookupValue): void {
    const next = chosen.includes(picked) ? chosen.filter((each) => each !== picked) : [...chosen, picked];
    if (next.length >= maxItems) keepFocus();
    onChange(required || next.length > 0 ? next : undefined);
  }
  const isLocked = disabled || readonly;
  return (
    <div ref={box} className={classes.files}>
      {[...new Set(chosen)].map((each) => (
        <Chosen
          key={each}
          source={source}
          value={each}
          onRemove={
            isLocked
              ? undefined
              : () => {
                  keepFocus();
                  toggle(each);
                }
          }
        />
      ))}
      {(isLocked ? chosen.length === 0 : chosen.length < maxItems) && (
        <Picker of={props} source={source} chosen={chosen} onPick={toggle} />
      )}
    </div>
  );
}

function Chosen({
  source,
  value,
  onRemove,
}: {
  source: LookupSource;
  value: LookupValue;
  onRemove?(): void;
}): ReactNode {
  const { t } = useI18n();
  const name = useLookupLabel(source, value) ?? t('Loading…');
  return (
    <div className={classes.file}>
      <span>{name}</span>
      {onRemove && <IconButton icon={X} label={t('Remove {name}', { name })} onClick={onRemove} />}
    </div>
  );
}

interface Results {
  items: LookupItem[];
  status: 'loading' | 'failed' | 'more' | 'whole';
  /** Loads the next page, or repeats the request that failed. */
  proceed(): void;
}

/** Results for earlier text are never returned, or a quick Enter would choose one of them. */
function useResults({ name, path }: LookupSource, wanted: string, enabled: boolean): Results {
  const backend = use(BackendContext);
  const { locale } = useI18n().format;
  const [search] = useDebouncedValue(wanted, 200);
  const query = useInfiniteQuery({
    queryKey: ['lookup', backend.key, name, locale, wanted],
    queryFn: ({ pageParam: cursor }) =>
      backend.lookup?.(path, { search: wanted, cursor, locale }) as Promise<LookupPage>,
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ({ nextCursor }) => nextCursor,
    enabled: enabled && search === wanted,
    // Pages must not move under the reader. They are dropped as soon as no field shows them.
    staleTime: ({ state }) => (state.data ? 'static' : 0),
    gcTime: 0,
  });
  const all = query.data?.pages.flatMap(({ items }) => items) ?? [];
  const settled = query.isError ? 'failed' : query.hasNextPage ? 'more' : 'whole';
  return {
    items: [...new Map(all.map((item) => [item.value, item])).values()],
    status: query.isPending || query.isFetching ? 'loading' : settled,
    proceed: () => void (query.data ? query.fetchNextPage({ cancelRefetch: false }) : query.refetch()),
  };
}

interface PickerProps {
  of: WidgetProps;
  source: LookupSource;
  chosen: LookupValue[];
  /** Of the one chosen value. */
  label?: string;
  onPick(value: LookupValue): void;
  /** Only for a field of one value. */
  onClear?(): void;
}

const proceedOption = 'proceed';

/** Text that is left in the field, and is not the whole label of one choice, blocks the form. */
function Picker({ of: widget, source, chosen, label, onPick, onClear }: PickerProps): ReactNode {
  const { t } = useI18n();
  const { title, textId } = useField();
  const remember = useRememberLabel(source);
  const canSearch = !!use(BackendContext).lookup && !widget.disabled && !widget.readonly;
  // Empty while the field shows what is chosen.
  const [typed, setTyped] = useState('');
  const [hasLeft, setHasLeft] = useState(false);
  const combobox = useCombobox();
  const { dropdownOpened, selectOption, resetSelectedOption, setListId } = combobox;
  const listId = `${textId}-list`;
  useEffect(() => setListId(listId), [setListId, listId]);
  const wanted = typed.trim();
  const { items, status, proceed } = useResults(source, wanted, canSearch && (dropdownOpened || !!wanted));

  const named = items.filter((item) => wanted && foldText(item.label) === foldText(wanted));
  // The keyboard goes to the best match of a search, and to the first item of a page that was asked for.
  const [pageStart, setPageStart] = useState<number>();
  const best = wanted && named.length < 2 ? Math.max(items.indexOf(named[0] as LookupItem), 0) : undefined;
  const count = items.length;
  const aim = dropdownOpened ? (pageStart ?? best) : undefined;
  // Mantine tells a screen reader only of the options that the arrow keys reach, even after they have gone.
  const [active, setActive] = useState(-1);
  useEffect(() => {
    const index = aim !== undefined && (aim < count || status === 'failed') ? Math.min(aim, count) : -1;
    if (index < 0) resetSelectedOption();
    else selectOption(index);
    setActive(index);
  }, [aim, count, status, selectOption, resetSelectedOption]);

  function reset(text: string): void {
    setTyped(text);
    setHasLeft(false);
    setPageStart(undefined);
  }
  const choose = useCallbackRef((item: LookupItem) => {
    remember(item);
    // Typing the name of a choice asks for it, and so must not take it out of a list.
    if (!(wanted && chosen.includes(item.value))) onPick(item.value);
    reset('');
    combobox.closeDropdown();
  });
  const match = hasLeft && named.length === 1 ? named[0] : undefined;
  useEffect(() => {
    if (match) choose(match);
  }, [match, choose]);
  useWidgetStatus({
    error: wanted ? t('Choose from the list, or clear the text') : undefined,
    showAtOnce: hasLeft && status !== 'loading' && !match,
  });

  function submit(option: string): void {
    const item = items[Number(option)];
    if (item) choose(item);
    else {
      setPageStart(count);
      proceed();
    }
  }

  const texts = {
    loading: t('Searching…'),
    failed: t('The list could not be loaded.'),
    more: '',
    whole: count > 0 ? '' : wanted ? t('Nothing matches') : t('Type to search'),
  };
  const isLabelDue = !!onClear && chosen.length > 0 && label === undefined;
  return (
    <Combobox
      store={combobox}
      withinPortal={false}
      keepMounted={false}
      disabled={!canSearch}
      onOptionSubmit={submit}
    >
      <Combobox.Target
        withExpandedAttribute
        withKeyboardNavigation={canSearch}
        aria-activedescendant={dropdownOpened && active >= 0 ? `${listId}-${active}` : undefined}
      >
        <Control
          of={widget}
          readOnly={!canSearch}
          placeholder={
            isLabelDue ? t('Loading…') : canSearch ? widget.placeholder || t('Search…') : undefined
          }
          maxLength={limits.maxIdLength}
          rightSection={
            canSearch &&
            (dropdownOpened && status === 'loading' ? <Loader size={14} /> : <Search size={16} />)
          }
          rightSectionPointerEvents="none"
          value={typed || label || ''}
          onChange={({ currentTarget: { value: text } }) => {
            reset(text);
            // The text no longer shows what was chosen.
            if (chosen.length > 0) onClear?.();
            combobox.openDropdown();
          }}
          onKeyDown={({ key }) => key === 'Escape' && reset('')}
          onKeyUp={() => setActive(combobox.getSelectedOptionIndex())}
          onClick={() => canSearch && combobox.openDropdown()}
          onBlur={() => {
            setHasLeft(true);
            setPageStart(undefined);
            combobox.closeDropdown();
          }}
        />
      </Combobox.Target>
      <Combobox.Dropdown bg="var(--bf-background)" bd="1px solid var(--bf-border)">
        <Combobox.Options id={listId} aria-label={title} tabIndex={-1} className={classes.options}>
          {items.map(({ value, label: text, description }, index) => (
            <Combobox.Option
              key={value}
              id={`${listId}-${index}`}
              value={String(index)}
              aria-selected={chosen.includes(value)}
              fw={chosen.includes(value) ? 600 : undefined}
            >
              {text} {description && <small>· {description}</small>}
            </Combobox.Option>
          ))}
          {(status === 'more' || status === 'failed') && (
            <Combobox.Option id={`${listId}-${count}`} value={proceedOption} fw={600}>
              {status === 'more' ? t('Show more') : t('Try again')}
            </Combobox.Option>
          )}
        </Combobox.Options>
        <div role="status">{texts[status] && <Combobox.Empty>{texts[status]}</Combobox.Empty>}</div>
      </Combobox.Dropdown>
    </Combobox>
  );
}
