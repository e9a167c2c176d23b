import { AlarmClock, Bell, ChevronsUp, Inbox, type LucideIcon, Workflow } from 'lucide-react';
import type { ReactNode } from 'react';
import type { HistoryAction, TaskHistoryEntry } from '../../../client/resources/tasks.ts';
import { Avatar } from '../../common/values/avatar.tsx';
import { useLocalizer } from '../../session/session.ts';
import { splitMentions } from '../comments/mentions.ts';
import { describeEntry } from './describe-entry.ts';
import classes from './history-entry.module.css';

const icons: Partial<Record<HistoryAction, LucideIcon>> = {
  created: Inbox,
  reminded: Bell,
  escalated: ChevronsUp,
  expired: AlarmClock,
};

interface Props {
  entry: TaskHistoryEntry;
  time: ReactNode;
  /** The task that the entry is about, where that is not obvious. */
  subject?: ReactNode;
  children?: ReactNode;
}

export function HistoryList({ children }: { children: ReactNode }): ReactNode {
  return <ol className={classes.entries}>{children}</ol>;
}

/** One event in a task's history, with its comment or reason. */
export function HistoryEntry({ entry, time, subject, children }: Props): ReactNode {
  const localizer = useLocalizer();
  const { t, format, nameOf } = localizer;
  const { text, reason, cause, channel, bulk, mentions = [], contributions = [] } = entry.details;
  const Icon = icons[entry.action] ?? Workflow;
  const contributors = [...new Set(contributions.map(({ userId }) => nameOf(userId)))];
  // The reason that goes with a cause is the engine's own, in English and with ids.
  const written = cause ? undefined : (text ?? reason);
  const ways = [
    channel === 'link' && t('By a link in a mail'),
    channel === 'process' && t('Through the application'),
    bulk && t('With other tasks at once'),
  ].filter(Boolean);
  return (
    <li className={classes.entry} data-action={entry.action}>
      {entry.userId && entry.action !== 'created' ? (
        <Avatar name={nameOf(entry.userId)} />
      ) : (
        <span className={classes.icon}>
          <Icon size={13} />
        </span>
      )}
      <div>
        <div className={classes.line}>
          <span>{describeEntry(localizer, entry)}</span>
          <span className={classes.time}>{time}</span>
        </div>
        {subject}
        {ways.length > 0 && <div className={classes.time}>{ways.join(' · ')}</div>}
        {contributors.length > 0 && (
          <div>{t('Part of the answer was written by {names}.', { names: format.list(contributors) })}</div>
        )}
        {written && (
          <p className={classes.written}>
            {splitMentions(written, mentions).map(({ text, userId }, position) =>
              // biome-ignore lint/suspicious/noArrayIndexKey: the parts have no identity
              userId ? <b key={position}>@{nameOf(userId)}</b> : text,
            )}
          </p>
        )}
        {children}
      </div>
    </li>
  );
}
