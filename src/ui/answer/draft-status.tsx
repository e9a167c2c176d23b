import { Check, CloudOff } from 'lucide-react';
import type { ReactNode } from 'react';
import { Avatar } from '../common/avatar.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useNames } from '../session/use-names.ts';
import type { SaveStatus } from './draft-saver.ts';
import classes from './draft-status.module.css';

/** A screen reader hears only of a failure, and not of each save. */
export function DraftStatus({ status }: { status: SaveStatus }): ReactNode {
  const { t } = useI18n();
  return (
    <div className={classes.status}>
      {status === 'saving' && t('Saving…')}
      {status === 'saved' && (
        <span>
          <Check size={14} />
          {t('Saved')}
        </span>
      )}
      <span role="status" className={classes.failed}>
        {(status === 'failed' || status === 'too_large') && <CloudOff size={14} />}
        {status === 'failed' && t('Not saved yet')}
        {status === 'too_large' && t('Too large to save as a draft')}
      </span>
    </div>
  );
}

export function Presence({ userIds }: { userIds: readonly string[] }): ReactNode {
  const { t, format } = useI18n();
  const nameOf = useNames();
  const names = format.list(userIds.map(nameOf));
  return (
    <div className={classes.presence} role="status">
      {userIds.slice(0, 5).map((userId) => (
        <Avatar key={userId} name={nameOf(userId)} size={20} />
      ))}
      {userIds.length > 0 && (
        <span>{t.count(userIds.length, '{names} is here too', '{names} are here too', { names })}</span>
      )}
    </div>
  );
}
