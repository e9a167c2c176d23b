import { Group, Text } from '@mantine/core';
import { AlarmClock, ChevronsUp } from 'lucide-react';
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
  formatAssignees,
  formatPerson,
  isOpen,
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
      {task.typeName !== task.title && (
        <Text size="xs" c="dimmed" ms={2}>
          {task.typeName}
        </Text>
      )}
    </Group>
  );
}

export function TaskFacts({ task }: { task: Task }): ReactNode {
  const localizer = useLocalizer();
  const { t, format, nameOf } = localizer;
  const { createdBy, claimedBy, dueDate, expiresAt, completedAt, priority } = task;
  const delegations = task.delegations.filter(({ to }) => to !== claimedBy);
  return (
    <dl className={classes.facts}>
      {createdBy ? (
        <Fact label={t('Requested by')} at={task.createdAt}>
          <Avatar name={nameOf(createdBy)} size={18} />
          {nameOf(createdBy)}
        </Fact>
      ) : (
        <Fact label={t('Created')} at={task.createdAt} />
      )}
      {isOpen(task) && claimedBy ? (
        <Fact label={t('Claimed by')} at={task.claimedAt}>
          <Avatar name={nameOf(claimedBy)} size={18} />
          {formatPerson(localizer, claimedBy, task.claimedFor)}
        </Fact>
      ) : (
        <Fact label={t('Assigned to')}>{formatAssignees(localizer, task.assignment)}</Fact>
      )}
      {isOpen(task) && delegations.length > 0 && (
        <Fact label={t('Delegated to')}>
          {format.list(delegations.map(({ from, to }) => formatPerson(localizer, to, from)))}
        </Fact>
      )}
      <Fact label={t('Priority')}>
        {priorityTones[priority] === 'neutral' ? (
          priorityNames(t)[priority]
        ) : (
          <Tag tone={priorityTones[priority]}>{priorityNames(t)[priority]}</Tag>
        )}
      </Fact>
      {dueDate && !completedAt && (
        <Fact label={t('Due')} at={isOpen(task) ? dueDate : null}>
          {format.instant(dueDate)}
        </Fact>
      )}
      {expiresAt && isOpen(task) && <Fact label={t('Expires')} at={expiresAt} />}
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
