import { Button, Group, Stack, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Dialog } from '../common/dialogs/dialog.tsx';
import { ErrorNotice } from '../common/feedback/notice.tsx';
import { Loaded } from '../common/feedback/states.tsx';
import { Panel } from '../common/layout/panel.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useApiMutation } from '../live/queries.tsx';
import { useOwnsPage } from '../navigation/links.tsx';
import { useSession } from '../session/session.ts';
import { Absences } from './absences.tsx';
import { Preferences } from './preferences.tsx';
import { type DeviceState, readDevice, switchOff, switchOn } from './push-device.ts';
import { WebhookForm } from './webhook-form.tsx';

export function SettingsDialog({ onClose }: { onClose(): void }): ReactNode {
  const { t } = useI18n();
  const { may } = useSession();
  return (
    <Dialog title={t('Settings')} onClose={onClose}>
      <Stack gap="lg">
        {may('tasks:work', 'tasks:admin') && (
          <Panel title={t('Out of office')}>
            <Absences />
          </Panel>
        )}
        <Panel title={t('Notifications')}>
          <NotificationSettings />
        </Panel>
      </Stack>
    </Dialog>
  );
}

/** Shows only the channels that the host has configured. */
function NotificationSettings(): ReactNode {
  const { notifications } = useSession().client;
  const ownsPage = useOwnsPage();
  const query = useQuery({
    queryKey: ['channels'],
    async queryFn() {
      const offered = await notifications.getChannels();
      const webhook = offered.channels.includes('webhook') ? await notifications.getWebhook() : null;
      return { ...offered, webhook };
    },
  });
  return (
    <Loaded query={query}>
      {({ channels, pushPublicKey, webhook, removed }) => (
        <Stack gap="md">
          <Preferences channels={channels} />
          {ownsPage && pushPublicKey && <PushSwitch publicKey={pushPublicKey} />}
          {channels.includes('webhook') && (
            <WebhookForm
              savedUrl={webhook?.url}
              removed={removed?.find(({ channel }) => channel === 'webhook')}
            />
          )}
        </Stack>
      )}
    </Loaded>
  );
}

function PushSwitch({ publicKey }: { publicKey: string }): ReactNode {
  const { t } = useI18n();
  const session = useSession();
  const query = useQuery({ queryKey: ['push-device'], queryFn: () => readDevice(session) });
  const toggle = useApiMutation((isOn: boolean) => (isOn ? switchOn(session, publicKey) : switchOff()));
  const stateTexts: Record<DeviceState, string> = {
    on: t('Push is on for this device.'),
    off: t('Push is off for this device.'),
    refused: t('Push is off, because the push service refused messages for this device.'),
    blocked: t("Notifications are blocked. Allow them in your browser's settings for this site."),
    unsupported: t('This browser cannot receive push notifications.'),
  };
  return (
    <Loaded query={query}>
      {(state) => (
        <>
          <Group justify="space-between" gap="xs">
            <Text size="sm" role="status">
              {stateTexts[state]}
            </Text>
            {(state === 'on' || state === 'off' || state === 'refused') && (
              <Button variant="default" onClick={() => toggle.isPending || toggle.mutate(state !== 'on')}>
                {state === 'on' ? t('Switch push off') : t('Switch push on')}
              </Button>
            )}
          </Group>
          <ErrorNotice error={toggle.error} />
        </>
      )}
    </Loaded>
  );
}
