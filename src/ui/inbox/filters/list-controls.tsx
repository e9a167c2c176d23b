import { ActionIcon, Group } from '@mantine/core';
import { useDebouncedCallback } from '@mantine/hooks';
import { ArrowDownUp, ListFilter, type LucideIcon } from 'lucide-react';
import { type ReactNode, useLayoutEffect, useRef, useState } from 'react';
import { lazyPopup, type PopupProps } from '../../common/inputs/lazy-popup.tsx';
import { SearchInput, searchDelayMs } from '../../common/inputs/search-input.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useShortcuts } from '../../navigation/shortcuts.tsx';
import { FilterChips } from './filter-chips.tsx';
import type { QueryProps } from './filter-fields.tsx';

const FilterPopup = lazyPopup('dialog', async () => (await import('./filter-fields.tsx')).FilterPopup);
const ArrangementPopup = lazyPopup(
  'dialog',
  async () => (await import('./filter-fields.tsx')).ArrangementPopup,
);

interface Props extends QueryProps {
  /** Reports whether the search box has text that `onChange` has not received yet. */
  onTyping(isTyping: boolean): void;
  /** Called when the user wants to move on from the search box to the rows. */
  onLeave(): void;
}

export function ListControls(props: Props): ReactNode {
  const { t } = useI18n();
  return (
    <>
      <Group gap={6} wrap="nowrap">
        <SearchBox key={props.query.view} {...props} />
        <FilterPopup {...props}>{buttonOf(t('Filter'), ListFilter)}</FilterPopup>
        <ArrangementPopup {...props}>{buttonOf(t('Sort and group'), ArrowDownUp)}</ArrangementPopup>
      </Group>
      <FilterChips {...props} />
    </>
  );
}

function buttonOf(label: string, Icon: LucideIcon): PopupProps['children'] {
  return (
    <ActionIcon variant="default" size={36} aria-label={label} title={label}>
      <Icon size={16} />
    </ActionIcon>
  );
}

function SearchBox({ query, onChange, onTyping, onLeave }: Props): ReactNode {
  const { t } = useI18n();
  const input = useRef<HTMLInputElement>(null);
  const [unsent, setUnsent] = useState<string>();
  const send = useDebouncedCallback((search: string) => {
    onChange({ search });
    setUnsent(undefined);
  }, searchDelayMs);
  useLayoutEffect(() => {
    onTyping(unsent !== undefined);
    return () => onTyping(false);
  }, [unsent, onTyping]);
  useShortcuts([{ key: '/', label: t('Search'), run: () => input.current?.select() }]);
  return (
    <SearchInput
      ref={input}
      aria-label={t('Search tasks')}
      placeholder={t('Search')}
      iconSize={16}
      flex={1}
      miw={0}
      value={unsent ?? query.search}
      onChange={({ currentTarget }) => {
        setUnsent(currentTarget.value);
        send(currentTarget.value);
      }}
      onBlur={() => send.flush()}
      onKeyDown={(event) => {
        const isDone = event.key === 'Escape' && event.currentTarget.value === '';
        if (event.nativeEvent.isComposing || !(isDone || ['Enter', 'ArrowDown'].includes(event.key))) return;
        event.preventDefault();
        send.flush();
        onLeave();
      }}
    />
  );
}
