import { Group, Kbd, Stack, Switch, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Dialog } from '../common/dialogs/dialog.tsx';
import { Muted } from '../common/layout/panel.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { activeShortcuts, useKeyboard } from './shortcuts.tsx';

/** Lists the shortcuts of the screen behind it. */
export function ShortcutSheet({ onClose }: { onClose(): void }): ReactNode {
  const { t } = useI18n();
  const keyboard = useKeyboard();
  if (!keyboard) return null;
  const shortcuts = new Map(activeShortcuts(keyboard.sources).map(({ key, label }) => [key, label]));
  return (
    <Dialog title={t('Keyboard shortcuts')} onClose={onClose}>
      <Stack gap="md">
        <Stack component="dl" gap={6} m={0}>
          {Array.from(shortcuts, ([key, label]) => (
            <Group key={key} justify="space-between" wrap="nowrap">
              <Text component="dt" size="sm">
                {label}
              </Text>
              <dd>
                <Kbd>{key}</Kbd>
              </dd>
            </Group>
          ))}
        </Stack>
        <Muted>{t('No shortcut decides a task. Move to a decision with Tab, and press it.')}</Muted>
        <Switch
          label={t('Use single-key shortcuts')}
          checked={keyboard.enabled}
          onChange={(event) => keyboard.setEnabled(event.currentTarget.checked)}
        />
      </Stack>
    </Dialog>
  );
}
