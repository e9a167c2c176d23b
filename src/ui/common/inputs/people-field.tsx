import { Group, TagsInput } from '@mantine/core';
import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { useLocalizer, useSession } from '../../session/session.ts';
import { type Candidates, PersonPicker } from './person-picker.tsx';
import { SmallButton } from './small-button.ts';

interface Props {
  value: string[];
  error: ReactNode;
  autoFocus?: boolean;
  candidates?: Candidates;
  onChange(userIds: string[]): void;
}

/** As `PersonPicker`, for several people. Without a directory it takes user names. */
export function PeopleField({ value, error, autoFocus, candidates, onChange }: Props): ReactNode {
  const { t, nameOf } = useLocalizer();
  const { hasDirectory } = useSession().me;
  if (!hasDirectory) {
    return (
      <TagsInput
        label={t('People')}
        description={t('User names. Press Enter after each.')}
        data-autofocus={autoFocus || undefined}
        {...{ value, error, onChange }}
      />
    );
  }
  return (
    <div>
      <PersonPicker
        label={t('People')}
        error={error}
        autoFocus={autoFocus}
        without={value}
        candidates={candidates}
        value={null}
        onChange={(userId) => userId && onChange([...value, userId])}
      />
      {/* Reserves space. A name is added on blur, which would otherwise move the button that is being pressed. */}
      <Group gap={6} mt={6} mih={30}>
        {value.map((userId) => (
          <SmallButton
            key={userId}
            rightSection={<X size={12} />}
            aria-label={t('Remove {name}', { name: nameOf(userId) })}
            onClick={() => onChange(value.filter((other) => other !== userId))}
          >
            {nameOf(userId)}
          </SmallButton>
        ))}
      </Group>
    </div>
  );
}
