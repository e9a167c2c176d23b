import { Group, Text } from '@mantine/core';
import {
  Circle,
  CircleAlert,
  CircleCheck,
  CircleDashed,
  CircleDot,
  CircleHelp,
  CircleSlash,
  CircleX,
  type LucideIcon,
} from 'lucide-react';
import type { ReactNode } from 'react';
import type { RequestStage } from '../../../client/resources/requests.ts';
import { type StatusLabel, StatusTag } from '../../common/feedback/tag.tsx';
import { RelativeTime } from '../../common/values/time.tsx';
import type { Translator } from '../../i18n/i18n.tsx';
import { TaskLink } from '../../navigation/links.tsx';
import { useLocalizer, useSession } from '../../session/session.ts';
import { formatPerson } from '../../task/labels.ts';
import { describeHolders } from '../labels.ts';
import classes from '../requests.module.css';

export function Stages({ stages }: { stages: RequestStage[] }): ReactNode {
  return (
    <ol className={classes.stages}>
      {stages.map((stage, position) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a stage has no id until it is reached
        <Stage key={position} stage={stage} />
      ))}
    </ol>
  );
}

function lookOf(t: Translator, stage: RequestStage): StatusLabel & { icon: LucideIcon } {
  if (stage.needsReply) return { label: t('Waiting for you'), tone: 'warning', icon: CircleHelp };
  if (stage.needsAttention) return { label: t('Held up'), tone: 'warning', icon: CircleAlert };
  const looks = {
    open: { label: t('Now'), tone: 'accent', icon: CircleDot },
    upcoming: { label: t('To come'), tone: 'neutral', icon: Circle },
    skipped: { label: t('Not needed'), tone: 'neutral', icon: CircleDashed },
    not_reached: { label: t('Not reached'), tone: 'neutral', icon: CircleDashed },
    approved: { label: t('Approved'), tone: 'success', icon: CircleCheck },
    rejected: { label: t('Rejected'), tone: 'danger', icon: CircleX },
    completed: { label: t('Done'), tone: 'neutral', icon: CircleCheck },
    expired: { label: t('Expired'), tone: 'warning', icon: CircleSlash },
    canceled: { label: t('Stopped'), tone: 'neutral', icon: CircleSlash },
  } as const;
  return looks[stage.status];
}

function Stage({ stage }: { stage: RequestStage }): ReactNode {
  const localizer = useLocalizer();
  const { t, format } = localizer;
  const { may } = useSession();
  const { name, status, taskId, quorum, votes, parallel, startedAt } = stage;
  const { icon: Icon, ...look } = lookOf(t, stage);
  const isOpen = status === 'open';
  const people = stage.with && describeHolders(localizer, stage.with);
  const approvals = votes.filter(({ outcome }) => outcome === 'approved').length;
  const notes = [
    isOpen && startedAt && t('Since {time}', { time: format.instant(startedAt) }),
    isOpen && quorum > 1 && t('{approvals} of {quorum} approvals', { approvals, quorum }),
    status === 'upcoming' && quorum > 1 && t('Needs {quorum} approvals', { quorum }),
    parallel && (isOpen || status === 'upcoming') && t('At the same time as the stage before'),
  ].filter(Boolean);
  return (
    <li data-tone={look.tone} aria-current={isOpen ? 'step' : undefined}>
      <Icon size={18} />
      <div>
        <Group justify="space-between" align="start" wrap="nowrap" gap="xs">
          {taskId && stage.canOpen && may('tasks:work', 'tasks:admin') ? (
            <TaskLink taskId={taskId} size="sm" fw={600} lh="24px">
              {name}
            </TaskLink>
          ) : (
            <Text size="sm" fw={600} c={taskId ? undefined : 'dimmed'}>
              {name}
            </Text>
          )}
          <StatusTag status={look} />
        </Group>
        {people && <div>{isOpen ? t('With {people}', { people }) : t('Goes to {people}', { people })}</div>}
        {stage.covers?.map(({ userId, substitute }) => (
          <div key={userId}>
            {t('{name} is covering for {other}', {
              name: localizer.nameOf(substitute),
              other: localizer.nameOf(userId),
            })}
          </div>
        ))}
        {stage.needsAttention && <div>{t('Waiting for an administrator')}</div>}
        {notes.length > 0 && <div className={classes.note}>{notes.join(' · ')}</div>}
        {votes.map((vote) => (
          <Vote key={`${vote.userId} ${vote.onBehalfOf}`} vote={vote} />
        ))}
      </div>
    </li>
  );
}

function Vote({ vote }: { vote: RequestStage['votes'][number] }): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const name = formatPerson(localizer, vote.userId, vote.onBehalfOf);
  const texts = {
    approved: t('{name} approved', { name }),
    rejected: t('{name} rejected', { name }),
    completed: t('{name} answered', { name }),
  };
  return (
    <div>
      {texts[vote.outcome]}{' '}
      <span className={classes.note}>
        · <RelativeTime at={vote.at} />
      </span>
      {vote.reason && (
        <Text size="sm" c="dimmed" className={classes.written}>
          {t('“{text}”', { text: vote.reason })}
        </Text>
      )}
    </div>
  );
}
