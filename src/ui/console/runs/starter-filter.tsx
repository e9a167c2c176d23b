import { NativeSelect } from '@mantine/core';
import type { ReactNode } from 'react';
import { PersonPicker } from '../../common/person-picker.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useRuns } from '../../requests/queries.ts';
import { useSession } from '../../session/session.ts';
import { useNames } from '../../session/use-names.ts';

interface Props {
  value: string | undefined;
  onChange(userId: string | null): void;
}

/** Searching the directory takes a right to tasks. Without one, the choice is among those who started runs lately. */
export function StarterFilter({ value, onChange }: Props): ReactNode {
  const { t } = useI18n();
  const { may, hasDirectory } = useSession();
  if (hasDirectory && !may('tasks:work', 'tasks:admin'))
    return <RecentStarters value={value} onChange={onChange} />;
  return <PersonPicker label={t('Started by')} value={value ?? null} onChange={onChange} />;
}

function RecentStarters({ value = '', onChange }: Props): ReactNode {
  const { t } = useI18n();
  const nameOf = useNames();
  const starters = (useRuns({}).data ?? []).flatMap(({ startedBy }) => startedBy.userId ?? []);
  return (
    <NativeSelect
      label={t('Started by')}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
      data={Array.from(new Set(['', ...starters, value]), (id) => ({
        value: id,
        label: id ? nameOf(id) : t('Anyone'),
      }))}
    />
  );
}
