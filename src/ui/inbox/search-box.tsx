import { TextInput } from '@mantine/core';
import { useDebouncedCallback } from '@mantine/hooks';
import { Search } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import { useShortcuts } from '../keyboard/shortcuts.tsx';
import { maxSearchLength } from './inbox-route.ts';

interface Props {
  value: string;
  onChange(search: string): void;
  /** The person wants to go on to the rows. */
  onLeave(): void;
}

const pauseMs = 200;

export function SearchBox({ value, onChange, onLeave }: Props): ReactNode {
  const { t } = useI18n();
  const input = useRef<HTMLInputElement>(null);
  const [unsent, setUnsent] = useState<string>();
  const send = useDebouncedCallback((search: string) => {
    onChange(search);
    setUnsent(undefined);
  }, pauseMs);
  useShortcuts([{ key: '/', label: t('Search'), run: () => input.current?.select() }]);
  return (
    <TextInput
      ref={input}
      type="search"
      aria-label={t('Search tasks')}
      placeholder={t('Search')}
      leftSection={<Search size={16} />}
      leftSectionPointerEvents="none"
      maxLength={maxSearchLength}
      flex={1}
      miw={0}
      value={unsent ?? value}
      onChange={({ currentTarget }) => {
        setUnsent(currentTarget.value);
        send(currentTarget.value);
      }}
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
