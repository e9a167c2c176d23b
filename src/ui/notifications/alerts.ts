import { useRef } from 'react';
import type { Notification, NotificationKind } from '../../client/resources/notifications.ts';
import { useToast } from '../common/feedback/toasts.tsx';
import { type Translator, useI18n } from '../i18n/i18n.tsx';
import { useLinks } from '../navigation/links.tsx';

/** Returns a function that takes the newest unread notifications, and shows one toast for those that are new. */
export function useAlerts(): (unread: readonly Notification[]) => void {
  const { t } = useI18n();
  const toast = useToast();
  const open = useOpenSubject();
  const known = useRef<{ ids: Set<string>; from: string }>(undefined);

  return (unread) => {
    const isFirst = !known.current;
    // Reading one brings an older one into the list, which must not count as new.
    known.current ??= { ids: new Set(), from: unread.at(-1)?.at ?? '' };
    const { ids, from } = known.current;
    const fresh = unread.filter(({ notificationId, at }) => !ids.has(notificationId) && at >= from);
    for (const { notificationId } of unread) ids.add(notificationId);
    const urgent = fresh.find(
      ({ kind }) => kind === 'high_priority' || kind === 'overdue' || kind === 'escalation',
    );
    const shown = urgent ?? fresh[0];
    if (isFirst || !shown) return;
    const text = t('{kind}: {title}', { kind: headlineOf(t, shown), title: shown.title });
    toast({
      text: fresh.length === 1 ? text : t('{first} (and more)', { first: text }),
      tone: urgent && 'warning',
      action: { label: t('Show'), run: () => open(shown) },
    });
  };
}

function headlineOf(t: Translator, notification: Notification): string {
  const outcome = notification.runId !== undefined && notification.kind === 'outcome' && notification.outcome;
  if (outcome === 'approved') return t('Approved');
  if (outcome === 'rejected') return t('Rejected');
  return notificationKindNames(t)[notification.kind];
}

/** Returns a function that opens what a notification is about. */
export function useOpenSubject(): (notification: Notification) => void {
  const { openTask, openRequest } = useLinks();
  return ({ runId, taskId }) => {
    if (runId) openRequest({ runId });
    else if (taskId) openTask(taskId);
  };
}

export function notificationKindNames(t: Translator): Record<NotificationKind, string> {
  return {
    assignment: t('New task'),
    high_priority: t('High priority'),
    mention: t('Mention'),
    reminder: t('Reminder'),
    due_soon: t('Due soon'),
    overdue: t('Overdue'),
    escalation: t('Escalated'),
    reply: t('Reply'),
    no_reply: t('No reply'),
    sent_back: t('Sent back'),
    reply_reminder: t('Reply needed'),
    comment: t('Comment'),
    outcome: t('Outcome'),
    cancellation: t('Canceled'),
  };
}
