import { Button, Stack, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { groupBy } from '../../core/collections.ts';
import { humanize } from '../common/words.ts';
import { useI18n } from '../i18n/i18n.tsx';
import { Brand } from '../shell/brand.tsx';
import { type DemoUser, demoKeyOf } from './demo.ts';
import { UserLabel } from './user-label.tsx';

const grid = { display: 'grid', gap: 8, gridTemplateColumns: 'repeat(auto-fill, minmax(230px, 1fr))' };

export function UserPicker({
  users,
  onPick,
}: {
  users: DemoUser[];
  onPick(user: DemoUser): void;
}): ReactNode {
  const { t } = useI18n();
  return (
    <Stack component="main" maw={780} mx="auto" px="md" py="8vh" gap="xs">
      <Brand />
      <Title order={1} size="h2" mt="md">
        {t('Who would you like to be?')}
      </Title>
      <Text c="dimmed">
        {t(
          'Start a request as one person, then switch to another to answer it. Each browser tab can be someone else.',
        )}
      </Text>
      {Array.from(
        groupBy(users, ({ tenant }) => tenant),
        ([tenant, people]) => (
          <Stack key={tenant} gap="xs" mt="md">
            <Title order={2} size="h6">
              {humanize(tenant)}
            </Title>
            <div style={grid}>
              {people.map((user) => (
                <Button
                  key={demoKeyOf(user)}
                  variant="default"
                  h={56}
                  px="sm"
                  justify="start"
                  onClick={() => onPick(user)}
                >
                  <UserLabel user={{ name: user.name, title: user.title }} />
                </Button>
              ))}
            </div>
          </Stack>
        ),
      )}
    </Stack>
  );
}
