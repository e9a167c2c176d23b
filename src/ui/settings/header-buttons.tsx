import { ActionIcon } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Bell, type LucideIcon, Settings } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { lazyDialog } from '../common/feedback/error-boundary.tsx';
import { useNow } from '../common/values/time.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { unreadCountKey } from '../live/queries.tsx';
import { useOwnsPage } from '../navigation/links.tsx';
import { useSession } from '../session/session.ts';
import classes from './header-buttons.module.css';
import { syncDevice } from './push-device.ts';
import { isAbsent, useAbsence } from './use-absence.ts';

const NotificationsDialog = lazyDialog(
  async () => (await import('../notifications/notifications-dialog.tsx')).NotificationsDialog,
);

const maxBadgeCount = 99;

export function NotificationsButton(): ReactNode {
  const { t, format } = useI18n();
  const { client } = useSession();
  const { data: count = 0 } = useQuery({
    queryKey: unreadCountKey,
    queryFn: client.notifications.unreadCount,
  });
  const badge = count > maxBadgeCount ? `${format.number(maxBadgeCount)}+` : format.number(count);
  const unreadLabel = t.count(count, 'Notifications, 1 unread', 'Notifications, {count} unread');
  return (
    <BadgeButton
      icon={Bell}
      label={count > 0 ? unreadLabel : t('Notifications')}
      badge={count > 0 ? badge : undefined}
      dialog={(onClose) => <NotificationsDialog hasUnread={count > 0} onClose={onClose} />}
    />
  );
}

const SettingsDialog = lazyDialog(async () => (await import('./settings-dialog.tsx')).SettingsDialog);

export function SettingsButton(): ReactNode {
  const { t } = useI18n();
  const isAway = isAbsent(useAbsence().data, useNow());
  const { client, me } = useSession();
  const ownsPage = useOwnsPage();
  useEffect(() => {
    // The next visit tries again.
    if (ownsPage) syncDevice({ client, me }).catch(() => {});
  }, [ownsPage, client, me]);
  return (
    <BadgeButton
      icon={Settings}
      label={isAway ? t('Settings, you are away') : t('Settings')}
      badge={isAway ? t('Away') : undefined}
      tone="warning"
      dialog={(onClose) => <SettingsDialog onClose={onClose} />}
    />
  );
}

interface BadgeButtonProps {
  icon: LucideIcon;
  /** Must include what the badge shows. */
  label: string;
  badge: string | undefined;
  tone?: 'warning';
  /** Rendered while it is open. */
  dialog(onClose: () => void): ReactNode;
}

/** An icon that opens a dialog, with a count or a word on its corner. */
function BadgeButton({ icon: Icon, label, badge, tone, dialog }: BadgeButtonProps): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <span className={classes.holder}>
        <ActionIcon
          size={36}
          aria-label={label}
          title={label}
          aria-haspopup="dialog"
          onClick={() => setOpen(true)}
        >
          <Icon size={18} />
        </ActionIcon>
        {badge && (
          <span className={classes.badge} data-tone={tone} aria-hidden>
            {badge}
          </span>
        )}
      </span>
      {isOpen && dialog(() => setOpen(false))}
    </>
  );
}
