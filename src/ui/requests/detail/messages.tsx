import type { ReactNode } from 'react';
import type { RequestDetails, RequestMessage } from '../../../client/resources/requests.ts';
import { Panel } from '../../common/layout/panel.tsx';
import { Avatar } from '../../common/values/avatar.tsx';
import { FileLink } from '../../common/values/file-link.tsx';
import { RelativeTime } from '../../common/values/time.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useLocalizer, useSession } from '../../session/session.ts';
import { formatPerson } from '../../task/labels.ts';
import classes from '../requests.module.css';

/** The questions, replies and comments so far. An open question is shown with its reply box instead. */
export function Messages({ request: { messages, questions } }: { request: RequestDetails }): ReactNode {
  const { t } = useI18n();
  const open = questions.map(({ taskId }) =>
    messages.findLast((message) => message.kind === 'question' && message.taskId === taskId),
  );
  const shown = messages.filter((message) => !open.includes(message));
  if (shown.length === 0) return null;
  return (
    <Panel title={t('Conversation')}>
      <ol className={classes.messages}>
        {shown.map((message, position) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: messages have no id
          <Message key={position} message={message} />
        ))}
      </ol>
    </Panel>
  );
}

function Message({ message }: { message: RequestMessage }): ReactNode {
  const localizer = useLocalizer();
  const { t, nameOf } = localizer;
  const { me } = useSession();
  const { kind, userId, onBehalfOf, stage, text, files, at } = message;
  const name = formatPerson(localizer, userId, onBehalfOf);
  const headings = {
    question: t('{name} asked', { name }),
    reply: t('You replied'),
    comment: userId === me.userId ? t('You commented') : t('{name} commented', { name }),
  };
  return (
    <li>
      <Avatar name={nameOf(userId)} />
      <div>
        <strong>{headings[kind]}</strong>{' '}
        <span className={classes.note}>
          · {stage} · <RelativeTime at={at} />
        </span>
        <div className={classes.written}>{text}</div>
        {files.map(({ attachmentId }) => (
          <div key={attachmentId}>
            <FileLink reference={`attachment:${attachmentId}`} />
          </div>
        ))}
      </div>
    </li>
  );
}
