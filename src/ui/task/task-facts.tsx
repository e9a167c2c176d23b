import { Group, Text } from '@mantine/core';
import { AlarmClock, ChevronsUp, CirclePause } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Task } from '../../client/resources/tasks.ts';
import { StatusTag, Tag } from '../common/feedback/tag.tsx';
import { Panel } from '../common/layout/panel.tsx';
import { Avatar } from '../common/values/avatar.tsx';
import { ContextValues, shownContextOf } from '../common/values/context-values.tsx';
import { useNow } from '../common/values/time.tsx';
import { isBlank } from '../common/values/values.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useLocalizer } from '../session/session.ts';
import {
  askingProgram,
  formatHolders,
  formatPerson,
  isOpen,
  kindOf,
  priorityNames,
  priorityTones,
  taskStatusLabel,
} from './labels.ts';
import classes from './task.module.css';

export function TaskTags({ task }: { task: Task }): ReactNode {
  const { t } = useI18n();

  return (
    <Group gap={6}>
      <StatusTag status={taskStatusLabel(t, task)} />
      {task.sentBack && <Tag icon={CirclePause}>{t('Waiting for the requester')}</Tag>}
      {task.overdue && (
        <Tag tone="danger" icon={AlarmClock}>
          {t('Overdue')}
        </Tag>
      )}
      {isOpen(task) && task.escalationLevel > 0 && (
        <Tag tone="warning" icon={ChevronsUp}>
          {t('Escalated')}
        </Tag>
      )}
      {kindOf(task) && (
        <Text size="xs" c="dimmed" ms={2}>
          {kindOf(task)}
        </Text>
      )}
    </Group>
  );
}

export function TaskFacts({ task }: { task: Task }): ReactNode {
  const localizer = useLocalizer();
  const { t, format, nameOf } = localizer;
  const { createdBy, claimedBy, dueDate, expiresAt, completedAt, priority, waiters } = task;
  // While it is sent back its dates allow for the longest pause, so they would mislead.
  const isPaused = !!task.sentBack;
  const delegations = task.delegations.filter(({ to }) => to !== claimedBy);
  const program = askingProgram(localizer, task);
  return (
    <dl className={classes.facts}>
      {createdBy ? (
        <Fact label={t('Requested by')} at={task.createdAt}>
          <Avatar name={nameOf(createdBy)} size={18} />
          {nameOf(createdBy)}
        </Fact>
      ) : (
        <Fact label={program ? t('Requested by') : t('Created')} at={task.createdAt}>
          {program}
        </Fact>
      )}
      {createdBy && program && <Fact label={t('Sent through')}>{program}</Fact>}
      {isOpen(task) && claimedBy ? (
        <Fact label={t('Claimed by')} at={task.claimedAt}>
          <Avatar name={nameOf(claimedBy)} size={18} />
          {formatPerson(localizer, claimedBy, task.claimedFor)}
        </Fact>
      ) : (
        <Fact label={t('Assigned to')}>{formatHolders(localizer, task.assignment, task.awaitsManager)}</Fact>
      )}
      {isOpen(task) && delegations.length > 0 && (
        <Fact label={t('Delegated to')}>
          {format.list(delegations.map(({ from, to }) => formatPerson(localizer, to, from)))}
        </Fact>
      )}
      {waiters !== null && (
        <Fact label={isOpen(task) ? t('Waiting for this answer') : t('Shared by')}>
          {t.count(waiters, '{count} request', '{count} requests')}
        </Fact>
      )}
      <Fact label={t('Priority')}>
        {priorityTones[priority] === 'neutral' ? (
          priorityNames(t)[priority]
        ) : (
          <Tag tone={priorityTones[priority]}>{priorityNames(t)[priority]}</Tag>
        )}
      </Fact>
      {isPaused && (dueDate || expiresAt) && <Fact label={t('Deadlines')}>{t('Paused')}</Fact>}
      {dueDate && !completedAt && !isPaused && (
        <Fact label={t('Due')} at={isOpen(task) ? dueDate : null}>
          {format.instant(dueDate)}
        </Fact>
      )}
      {expiresAt && isOpen(task) && !isPaused && <Fact label={t('Expires')} at={expiresAt} />}
      {completedAt && <Fact label={t('Answered')} at={completedAt} />}
    </dl>
  );
}

interface FactProps {
  label: string;
  /** Noted as a distance from now. Without children, it is also the value. */
  at?: string | null;
  children?: ReactNode;
}

function Fact({ label, at, children }: FactProps): ReactNode {
  const { format } = useI18n();
  const now = useNow();
  return (
    <div>
      <dt>{label}</dt>
      <dd>{children ?? (at && format.instant(at))}</dd>
      {at && <dd className={classes.note}>{format.distance(Date.parse(at) - now)}</dd>}
    </div>
  );
}

export function TaskContext({ task }: { task: Task }): ReactNode {
  const { t } = useI18n();
  if (isBlank(shownContextOf(task))) return null;
  return (
    <Panel title={t('About this request')}>
      <ContextValues task={task} />
    </Panel>
  );
}
