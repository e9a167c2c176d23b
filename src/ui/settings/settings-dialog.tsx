import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { Dialog } from '../common/dialog.tsx';
import { Loaded } from '../common/loaded.tsx';
import { Panel } from '../common/panel.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { AbsenceForm } from './absence-form.tsx';
import { NotificationSettings } from './notification-settings.tsx';
import { useAbsence } from './use-absence.ts';

export function SettingsDialog({ onClose }: { onClose(): void }): ReactNode {
  const { t } = useI18n();
  return (
    <Dialog title={t('Settings')} onClose={onClose}>
      <Stack gap="lg">
        <Panel title={t('Out of office')}>
          <Loaded query={useAbsence()}>{(absence) => <AbsenceForm absence={absence} />}</Loaded>
        </Panel>
        <Panel title={t('Notifications')}>
          <NotificationSettings />
        </Panel>
      </Stack>
    </Dialog>
  );
}
