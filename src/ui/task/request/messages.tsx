import { Group, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Task, TaskProgress } from '../../../client/resources/tasks.ts';
import { Panel } from '../../common/layout/panel.tsx';
import { Avatar } from '../../common/values/avatar.tsx';
import { FileLink } from '../../common/values/file-link.tsx';
import { RelativeTime } from '../../common/values/time.tsx';
import { useLocalizer } from '../../session/session.ts';
import { formatPerson } from '../labels.ts';
import classes from '../task.module.css';

/** What the requester was asked, and their replies. */
export function Messages({ task, messages }: { task: Task; messages: TaskProgress['messages'] }): ReactNode {
  const localizer = useLocalizer();
  const { t, nameOf } = localizer;
  if (messages.length === 0) return null;
  return (
    <Panel title={t('Questions and replies')}>
      <ol className={classes.votes}>
        {messages.map(({ kind, taskId, stage, userId, onBehalfOf, text, files, at }, position) => {
          const name = formatPerson(localizer, userId, onBehalfOf);
          return (
            // biome-ignore lint/suspicious/noArrayIndexKey: messages have no identity
            <li key={position}>
              <Avatar name={nameOf(userId)} />
              <Stack gap={2}>
                <Group gap="2px 8px" mih={24}>
                  <Text size="sm" fw={600}>
                    {kind === 'question' ? t('{name} asked', { name }) : t('{name} replied', { name })}
                  </Text>
                  <span className={classes.note}>
                    {taskId !== task.taskId && `${stage} · `}
                    <RelativeTime at={at} />
                  </span>
                </Group>
                {text && (
                  <Text size="sm" className={classes.written}>
                    {text}
                  </Text>
                )}
                {files.map(({ attachmentId }) => (
                  <Text key={attachmentId} size="sm">
                    <FileLink reference={`attachment:${attachmentId}`} />
                  </Text>
                ))}
              </Stack>
            </li>
          );
        })}
      </ol>
    </Panel>
  );
}
