import { Group, NativeSelect, TextInput } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { type ReactNode, useState } from 'react';
import type { RunConditions, RunStatus } from '../../client/types.ts';
import { statuses, unserved } from './run-facts.tsx';

const choices = [
  { value: '', label: 'Any status' },
  ...Object.entries({ ...statuses, unserved }).map(([value, { label }]) => ({ value, label })),
];

/** The conditions that an operator has chosen, and the controls that choose them. */
export function useRunFilters(): { conditions: RunConditions; controls: ReactNode } {
  const [choice, choose] = useState('');
  const [typed, type] = useState('');
  const [key] = useDebouncedValue(typed.trim(), 250);
  const conditions: RunConditions = key ? { key } : {};
  if (choice === 'unserved') conditions.served = false;
  else if (choice) conditions.status = choice as RunStatus;
  const controls = (
    <Group gap="xs" wrap="nowrap">
      <TextInput
        size="xs"
        w={110}
        type="search"
        aria-label="Key"
        placeholder="Key"
        maxLength={255}
        value={typed}
        onChange={(event) => type(event.currentTarget.value)}
      />
      <NativeSelect
        size="xs"
        aria-label="Status"
        data={choices}
        value={choice}
        onChange={(event) => choose(event.currentTarget.value)}
      />
    </Group>
  );
  return { conditions, controls };
}
