import { useQuery } from '@tanstack/react-query';
import { Bell } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { onDemand } from '../common/on-demand.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useSession } from '../session/session.ts';
import { MarkedButton } from './marked-button.tsx';

const NotificationsDialog = onDemand(
  async () => (await import('./notifications-dialog.tsx')).NotificationsDialog,
  null,
);

const maxMarked = 99;

export function NotificationsButton(): ReactNode {
  const { t, format } = useI18n();
  const { client } = useSession();
  const [isOpen, setIsOpen] = useState(false);
  const { data: count = 0 } = useQuery({
    queryKey: ['notifications', 'unread'],
    queryFn: client.notifications.unreadCount,
  });
  const mark = count > maxMarked ? `${format.number(maxMarked)}+` : format.number(count);
  return (
    <>
      <MarkedButton
        icon={Bell}
        label={
          count > 0
            ? t.count(count, 'Notifications, 1 unread', 'Notifications, {count} unread')
            : t('Notifications')
        }
        mark={count > 0 ? mark : undefined}
        onClick={() => setIsOpen(true)}
      />
      {isOpen && <NotificationsDialog hasUnread={count > 0} onClose={() => setIsOpen(false)} />}
    </>
  );
}
