import { Button, Group, TagsInput } from '@mantine/core';
import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { PersonPicker } from '../../../common/person-picker.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useSession } from '../../../session/session.ts';
import { useNames } from '../../../session/use-names.ts';

interface Props {
  value: string[];
  error: string | undefined;
  onChange(userIds: string[]): void;
}

/** Without a directory it takes user names. */
export function PeopleField({ value, error, onChange }: Props): ReactNode {
  const { t } = useI18n();
  const { hasDirectory } = useSession();
  const nameOf = useNames();
  if (!hasDirectory) {
    return (
      <TagsInput
        label={t('People')}
        description={t('User names. Press Enter after each.')}
        {...{ value, error, onChange }}
      />
    );
  }
  return (
    <div>
      <PersonPicker
        label={t('People')}
        error={error}
        without={value}
        value={null}
        onChange={(userId) => userId && onChange([...value, userId])}
      />
      <Group gap={6} mt={6}>
        {value.map((userId) => (
          <Button
            key={userId}
            variant="default"
            size="xs"
            rightSection={<X size={12} />}
            aria-label={t('Remove {name}', { name: nameOf(userId) })}
            onClick={() => onChange(value.filter((other) => other !== userId))}
          >
            {nameOf(userId)}
          </Button>
        ))}
      </Group>
    </div>
  );
}
