import { Checkbox, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { NotificationChannel, NotificationKind } from '../../client/resources/notifications.ts';
import { ErrorNotice } from '../common/feedback/notice.tsx';
import { Loaded } from '../common/feedback/states.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useApiMutation } from '../live/queries.tsx';
import { notificationKindNames } from '../notifications/alerts.ts';
import { useSession } from '../session/session.ts';
import classes from './settings.module.css';

interface Choice {
  kind: NotificationKind;
  channel: NotificationChannel;
  isOn: boolean;
}

/** A row for each kind and a column for each channel. A tick is saved at once. */
export function Preferences({ channels }: { channels: NotificationChannel[] }): ReactNode {
  const { t } = useI18n();
  const { client } = useSession();
  const query = useQuery({ queryKey: ['preferences'], queryFn: client.notifications.getPreferences });
  const [unsaved, setUnsaved] = useState<Choice[]>([]);
  const [error, setError] = useState<Error | null>(null);
  const save = useApiMutation(({ kind, channel, isOn }: Choice) =>
    client.notifications.setPreferences({ [kind]: { [channel]: isOn } }),
  );
  const unsavedValue = (kind: NotificationKind, channel: NotificationChannel): boolean | undefined =>
    unsaved.findLast((choice) => choice.kind === kind && choice.channel === channel)?.isOn;
  async function choose(choice: Choice): Promise<void> {
    setError(null);
    setUnsaved((choices) => [...choices, choice]);
    await save.mutateAsync(choice).catch(setError);
    setUnsaved((choices) => choices.filter((other) => other !== choice));
  }

  const names: Record<NotificationChannel, string> = {
    inbox: t('Inbox'),
    email: t('Email'),
    push: t('Push'),
    webhook: t('Webhook'),
  };
  const kinds = Object.entries(notificationKindNames(t)) as [NotificationKind, string][];
  const occasions: Record<NotificationKind, string> = {
    assignment: t('A task is assigned or delegated to you'),
    high_priority: t('One of your tasks is urgent or of high priority'),
    mention: t('A comment names you'),
    reminder: t('A task is still waiting for you'),
    due_soon: t('A due date is near'),
    overdue: t('A due date has passed'),
    escalation: t('A task has waited too long'),
    reply: t('A requester has replied to a question'),
    no_reply: t('A requester has not replied for 14 days'),
    sent_back: t('An approver asks you for more'),
    reply_reminder: t('A question is still waiting for your reply'),
    comment: t('Someone comments on your request'),
    outcome: t('Your request has been decided'),
    cancellation: t('Someone has canceled your request'),
  };
  return (
    <Loaded query={query}>
      {(preferences) => (
        <>
          <table className={classes.preferences}>
            <thead>
              <tr>
                <th scope="col">{t('Tell me about')}</th>
                {channels.map((channel) => (
                  <th key={channel} scope="col">
                    {names[channel]}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {kinds.map(([kind, kindName]) => (
                <tr key={kind}>
                  <th scope="row">
                    <Text size="sm">{kindName}</Text>
                    <Text size="xs" c="dimmed">
                      {occasions[kind]}
                    </Text>
                  </th>
                  {channels.map((channel) => (
                    <td key={channel}>
                      <Checkbox
                        size="md"
                        display="inline-block"
                        aria-label={t('{kind}: {channel}', { kind: kindName, channel: names[channel] })}
                        checked={unsavedValue(kind, channel) ?? preferences[kind][channel]}
                        onChange={(event) => choose({ kind, channel, isOn: event.currentTarget.checked })}
                      />
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
          <ErrorNotice error={error} />
        </>
      )}
    </Loaded>
  );
}
