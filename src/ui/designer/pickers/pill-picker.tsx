import { Combobox, Pill, PillsInput, useCombobox } from '@mantine/core';
import { useId } from '@mantine/hooks';
import type { LucideIcon } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { foldText } from '../../../core/text.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import classes from './pickers.module.css';

export interface PillOption<Value> {
  value: Value;
  label: string;
  /** Tells options of the same label apart. */
  note?: string;
  icon?: LucideIcon;
}

interface Props<Value> {
  label?: string;
  'aria-label'?: string;
  description?: string;
  placeholder?: string;
  error?: string;
  chosen: PillOption<Value>[];
  /** Offered where their label has the typed text. */
  options: PillOption<Value>[];
  /** More options for the typed text. */
  fromText?(text: string): PillOption<Value>[];
  /** Says why there are no options, in place of "Nothing matches". */
  emptyText?: string;
  onSearch?(text: string): void;
  onAdd(value: Value): void;
  onRemove(value: Value): void;
}

const maxOffered = 50;

/** Chooses several things by name. */
export function PillPicker<Value extends string | number | boolean>(props: Props<Value>): ReactNode {
  const { label, description, placeholder, chosen, options, fromText, emptyText, onSearch, onAdd, onRemove } =
    props;
  const { t } = useI18n();
  const [typed, setTyped] = useState('');
  const [hasLeft, setHasLeft] = useState(false);
  const combobox = useCombobox();
  const { dropdownOpened, selectFirstOption, resetSelectedOption, setListId } = combobox;
  const listId = useId();
  useEffect(() => setListId(listId), [setListId, listId]);
  const wanted = foldText(typed.trim());
  const matches = options.filter((option) => foldText(option.label).includes(wanted));
  const isExact = (option: PillOption<Value>): boolean => foldText(option.label) === wanted;
  const all = [...matches.filter(isExact), ...matches, ...((wanted && fromText?.(typed.trim())) || [])];
  const offered = [...new Map(all.map((option) => [option.value, option])).values()]
    .filter(({ value }) => !chosen.some((each) => each.value === value))
    .slice(0, maxOffered);
  const exact = offered.filter(isExact);
  // Enter must not pick one of several with the same name.
  const best = dropdownOpened && wanted && exact.length < 2 ? offered[0]?.value : undefined;
  useEffect(() => {
    if (best === undefined) resetSelectedOption();
    else selectFirstOption();
  }, [best, selectFirstOption, resetSelectedOption]);

  function type(text: string): void {
    setTyped(text);
    setHasLeft(false);
    onSearch?.(text.trim());
  }
  function choose(option: PillOption<Value> | undefined): void {
    if (!option) return;
    type('');
    combobox.closeDropdown();
    onAdd(option.value);
  }
  return (
    <Combobox
      store={combobox}
      withinPortal={false}
      keepMounted={false}
      floatingStrategy="fixed"
      onOptionSubmit={(key) => choose(offered.find(({ value }) => String(value) === key))}
    >
      <Combobox.DropdownTarget>
        <PillsInput
          {...{ label, description }}
          error={
            hasLeft && wanted
              ? t('“{text}” is not added yet. Choose from the list.', { text: typed })
              : props.error
          }
          rightSection={<Combobox.Chevron />}
          rightSectionPointerEvents="none"
          onClick={() => combobox.openDropdown()}
        >
          <Pill.Group gap={4}>
            {chosen.map(({ value, label: name, icon: Icon }) => (
              <Pill
                key={String(value)}
                className={classes.pill}
                withRemoveButton
                removeButtonProps={{
                  'aria-label': t('Remove {name}', { name }),
                  'aria-hidden': false,
                  tabIndex: 0,
                }}
                onRemove={() => onRemove(value)}
              >
                {Icon && <Icon size={12} />}
                {name}
              </Pill>
            ))}
            <Combobox.EventsTarget withExpandedAttribute>
              <PillsInput.Field
                aria-label={props['aria-label']}
                placeholder={chosen.length > 0 ? undefined : placeholder}
                maxLength={200}
                value={typed}
                onChange={(event) => {
                  type(event.currentTarget.value);
                  combobox.openDropdown();
                }}
                // In the middle of a search, Enter must not submit a form.
                onKeyDown={(event) => event.key === 'Enter' && wanted && event.preventDefault()}
                onBlur={() => {
                  combobox.closeDropdown();
                  if (exact.length === 1) choose(exact[0]);
                  else setHasLeft(true);
                }}
              />
            </Combobox.EventsTarget>
          </Pill.Group>
        </PillsInput>
      </Combobox.DropdownTarget>
      <Combobox.Dropdown bg="var(--bf-background)" bd="1px solid var(--bf-border)">
        <Combobox.Options id={listId} aria-label={t('Matches')} tabIndex={-1} className={classes.options}>
          {offered.map(({ value, label: name, note, icon: Icon }) => (
            <Combobox.Option key={String(value)} value={String(value)} className={classes.option}>
              {Icon && <Icon size={14} />}
              {name} {note && <small>{note}</small>}
            </Combobox.Option>
          ))}
        </Combobox.Options>
        {offered.length === 0 && (
          <Combobox.Empty role="status">{emptyText ?? t('Nothing matches')}</Combobox.Empty>
        )}
      </Combobox.Dropdown>
    </Combobox>
  );
}
