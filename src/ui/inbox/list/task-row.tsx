import { CirclePause, Flag } from 'lucide-react';
import type { ReactNode } from 'react';
import type { TaskSummary } from '../../../client/resources/tasks.ts';
import { StatusTag, Tag } from '../../common/feedback/tag.tsx';
import { RelativeTime, useNow } from '../../common/values/time.tsx';
import { dayMs, humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { type Localizer, useLocalizer, useSession } from '../../session/session.ts';
import {
  askingProgram,
  formatVoter,
  isOpen,
  kindOf,
  priorityNames,
  priorityTones,
  taskStatusLabel,
} from '../../task/labels.ts';
import classes from './task-row.module.css';

interface TaskRowProps {
  task: TaskSummary;
  onOpen?(): void;
  /** Makes the row a link. Without it the row is a button. */
  href?: string;
  current?: boolean;
  /** Controls on either side of the text. */
  before?: ReactNode;
  after?: ReactNode;
}

/** A task in a list, as an `li`. It needs no routes, so a host's page can show it too. */
export function TaskRow({ task, onOpen, href, current, before, after }: TaskRowProps): ReactNode {
  const { t, format } = useI18n();
  const now = useNow();
  const open = isOpen(task);
  // The due date may have passed since the list was read.
  const leftMs = task.dueDate === null ? Number.POSITIVE_INFINITY : Date.parse(task.dueDate) - now;
  const overdue = open && (task.overdue || leftMs <= 0);

  const Opener = href ? 'a' : 'button';

  return (
    <li className={classes.row} data-task={task.taskId} data-current={current || undefined}>
      {before}
      <Opener
        className={classes.opener}
        {...(href ? { href } : { type: 'button' })}
        aria-current={current || undefined}
        data-opener
        onClick={onOpen}
      >
        <span className={classes.title} data-closed={!open || undefined}>
          {task.title}
        </span>{' '}
        <span className={classes.facts}>
          <RowFacts task={task} />
        </span>{' '}
        <span className={classes.marks}>
          {!open && (
            <>
              <StatusTag status={taskStatusLabel(t, task)} />{' '}
              <RelativeTime at={task.completedAt ?? task.updatedAt} />
            </>
          )}
          {open && priorityTones[task.priority] !== 'neutral' && (
            <Tag tone={priorityTones[task.priority]} icon={Flag}>
              {priorityNames(t)[task.priority]}
            </Tag>
          )}{' '}
          {task.sentBack && (
            <>
              <Tag icon={CirclePause}>{t('Waiting for the requester')}</Tag>{' '}
              {(task.dueDate || task.expiresAt) && <span>{t('Deadlines paused')}</span>}
            </>
          )}
          {open && task.dueDate && !task.sentBack && (
            <time
              dateTime={task.dueDate}
              title={format.instant(task.dueDate)}
              data-due={overdue ? 'past' : leftMs < dayMs ? 'soon' : undefined}
            >
              {overdue
                ? t('Overdue, due {when}', { when: format.distance(Math.min(leftMs, 0)) })
                : t('Due {when}', { when: format.distance(leftMs) })}
            </time>
          )}
        </span>
      </Opener>
      {after}
    </li>
  );
}

const maxNamed = 2;

/** The line under a row's title. */
export function RowFacts({ task }: { task: TaskSummary }): ReactNode {
  const localizer = useLocalizer();
  const { t, nameOf } = localizer;
  const self = useSession().me.userId;
  const { createdBy, quorum, approvals, rejections, actingFor, waiters } = task;
  const hasVotes = quorum > 1 && isOpen(task);
  const from = createdBy ? nameOf(createdBy) : askingProgram(localizer, task);
  const facts = [
    kindOf(task),
    waiters !== null &&
      isOpen(task) &&
      t.count(waiters, '{count} request is waiting', '{count} requests are waiting'),
    task.round > 1 && t('Changed'),
    from && (createdBy === self ? t('From you') : t('From {name}', { name: from })),
    assignmentFact(localizer, task, self),
    actingFor && t('On behalf of {name}', { name: nameOf(actingFor) }),
    hasVotes && t('{approvals} of {quorum} approvals', { approvals, quorum }),
    hasVotes && rejections > 0 && t.count(rejections, '{count} rejection', '{count} rejections'),
  ];
  return facts.filter(Boolean).join(' · ');
}

function assignmentFact(localizer: Localizer, task: TaskSummary, self: string): string | undefined {
  const { t, format, nameOf } = localizer;
  const { claimedBy, completedBy, assignment, delegations, actions } = task;
  if (!isOpen(task)) {
    if (!completedBy) return undefined;
    const name = formatVoter(localizer, completedBy, task.completedFor);
    const others = task.approvals + task.rejections - 1;
    const isOwn = completedBy === self && !task.completedFor;
    if (others > 0 && isOwn)
      return t.count(others, 'Answered by you and {count} other', 'Answered by you and {count} others');
    if (others > 0)
      return t.count(
        others,
        'Answered by {name} and {count} other',
        'Answered by {name} and {count} others',
        { name },
      );
    return isOwn ? t('Answered by you') : t('Answered by {name}', { name });
  }
  if (task.attention) return t('Needs an administrator');
  if (claimedBy && task.status === 'claimed') {
    const isDelegated = delegations.some(({ to }) => to === claimedBy);
    if (claimedBy === self) return isDelegated ? t('Delegated to you') : t('Claimed by you');
    const name = nameOf(claimedBy);
    return isDelegated ? t('Delegated to {name}', { name }) : t('Claimed by {name}', { name });
  }
  if (actions.includes('complete')) return undefined;
  if (task.barred?.code === 'not_eligible') return t('You do not meet its conditions');
  const named = [
    ...assignment.roles.slice(0, maxNamed).map(humanize),
    ...assignment.users.slice(0, maxNamed).map(nameOf),
  ].slice(0, maxNamed);
  const others = assignment.roles.length + assignment.users.length - named.length;
  if (others > 0) named.push(t.count(others, '1 other', '{count} others'));
  return named.length > 0 ? t('With {names}', { names: format.list(named) }) : undefined;
}
