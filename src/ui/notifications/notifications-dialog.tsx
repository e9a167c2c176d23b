import { Button, Group, Text, UnstyledButton, VisuallyHidden } from '@mantine/core';
import { BellOff, CheckCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import type {
  Notification,
  RequestNotification,
  TaskNotification,
} from '../../client/resources/notifications.ts';
import { Dialog } from '../common/dialogs/dialog.tsx';
import { ErrorNotice } from '../common/feedback/notice.tsx';
import { EmptyState } from '../common/feedback/states.tsx';
import { PagedList } from '../common/layout/paged-list.tsx';
import { RelativeTime } from '../common/values/time.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useApiMutation, usePagedQuery } from '../live/queries.tsx';
import { type Localizer, useLocalizer, useSession } from '../session/session.ts';
import { isOpen, taskStatusLabel } from '../task/labels.ts';
import { useOpenSubject } from './alerts.ts';
import classes from './notifications.module.css';

interface NotificationsDialogProps {
  hasUnread: boolean;
  onClose(): void;
}

export function NotificationsDialog({ hasUnread, onClose }: NotificationsDialogProps): ReactNode {
  const { t } = useI18n();
  const { client, may } = useSession();
  const openSubject = useOpenSubject();
  const query = usePagedQuery(['notifications', 'list'], (cursor) => client.notifications.list({ cursor }));
  const markAll = useApiMutation(client.notifications.markAllRead);
  const markOne = useApiMutation((notificationId: string) => client.notifications.markRead([notificationId]));
  function open(notification: Notification): void {
    const { notificationId, readAt } = notification;
    // Opening a task marks its notifications as read, but this task may be open already.
    if (!readAt) markOne.mutate(notificationId);
    onClose();
    openSubject(notification);
  }
  return (
    <Dialog title={t('Notifications')} onClose={onClose}>
      {!!query.data?.length && (
        <Group justify="end" mb={6}>
          {/* `disabled` would drop the focus out of the dialog. */}
          <Button
            variant="subtle"
            size="compact-sm"
            leftSection={<CheckCheck size={14} />}
            aria-disabled={!hasUnread}
            data-disabled={!hasUnread || undefined}
            bg="none"
            onClick={() => hasUnread && markAll.mutate()}
          >
            {t('Mark all as read')}
          </Button>
        </Group>
      )}
      <ErrorNotice error={markAll.error} />
      <PagedList
        query={query}
        empty={
          <EmptyState icon={BellOff} title={t('No notifications')}>
            {may('tasks:work', 'tasks:admin')
              ? t('New tasks, mentions and reminders of the last 30 days appear here.')
              : t('Questions and decisions about your requests of the last 30 days appear here.')}
          </EmptyState>
        }
      >
        {(each) => <Row key={each.notificationId} notification={each} onOpen={() => open(each)} />}
      </PagedList>
    </Dialog>
  );
}

function Row({ notification, onOpen }: { notification: Notification; onOpen(): void }): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const { title, status, readAt, covering, at } = notification;
  const notes = [
    covering && t('For someone you cover'),
    status && !isOpen({ status }) && taskStatusLabel(t, { status, outcome: null }).label,
  ];
  return (
    <li>
      <UnstyledButton className={classes.row} data-unread={!readAt || undefined} onClick={onOpen}>
        {!readAt && <VisuallyHidden>{t('Unread')}</VisuallyHidden>}
        <Text span inherit lineClamp={2} fw={readAt ? undefined : 600}>
          {title}
        </Text>
        <span>
          {notification.runId === undefined
            ? describeNotification(localizer, notification)
            : describeRequestNews(localizer, notification)}
        </span>
        <Text span inherit fz="xs" c="dimmed">
          <RelativeTime at={at} />
          {notes.map((note) => note && ` · ${note}`)}
        </Text>
      </UnstyledButton>
    </li>
  );
}

function describeNotification({ t, format, nameOf }: Localizer, notification: TaskNotification): string {
  const { kind, kinds, causedBy, dueDate } = notification;
  const name = causedBy && nameOf(causedBy);
  const texts: Record<TaskNotification['kind'], string> = {
    assignment: name ? t('{name} passed this task to you.', { name }) : t('This task was assigned to you.'),
    high_priority: kinds.includes('assignment')
      ? t('This task was assigned to you with high priority.')
      : t('This task has a high priority.'),
    mention: name ? t('{name} mentioned you in a comment.', { name }) : t('You were mentioned in a comment.'),
    reminder: t('You were reminded to answer.'),
    due_soon: dueDate
      ? t('It is due on {date}.', { date: format.instant(dueDate) })
      : t('Its due date came near.'),
    overdue: t('Its due date passed.'),
    escalation: t('It was escalated after waiting too long.'),
    reply: name ? t('{name} replied.', { name }) : t('The requester replied.'),
    no_reply: t('The requester did not reply in time, so the task went on.'),
  };
  return texts[kind];
}

function describeRequestNews({ t, nameOf }: Localizer, notification: RequestNotification): string {
  const { kind, outcome, reason, causedBy } = notification;
  const name = causedBy && nameOf(causedBy);
  const outcomes: Record<NonNullable<typeof outcome>, string> = {
    approved: t('Your request was approved.'),
    rejected: t('Your request was rejected.'),
    completed: t('Your request was decided.'),
    expired: t('Your request expired without a decision.'),
    canceled: t('Your request was canceled.'),
    withdrawn: t('Your request was withdrawn.'),
    failed: t('Your request could not be completed.'),
  };
  const texts: Record<typeof kind, string> = {
    sent_back: t('{name} asks you for more.', { name: name ?? '' }),
    reply_reminder: t('A question is still waiting for your reply.'),
    comment: t('{name} commented.', { name: name ?? '' }),
    outcome: outcomes[outcome ?? 'completed'],
    cancellation: name ? t('{name} canceled your request.', { name }) : outcomes.canceled,
  };
  const news = reason ? t('{news} “{reason}”', { news: texts[kind], reason }) : texts[kind];
  if (!notification.isUnfinished) return news;
  return t(
    '{news} It was approved, but a later step did not finish. Ask an administrator before you send it again.',
    { news },
  );
}
