import { CircleAlert, CircleCheck, Info, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ApiErrorCode } from '../../../client/api-error.ts';
import { type Translator, useI18n } from '../../i18n/i18n.tsx';
import type { Tone } from './tag.tsx';
import classes from './tones.module.css';

export const toneIcons = {
  neutral: Info,
  accent: Info,
  success: CircleCheck,
  warning: TriangleAlert,
  danger: CircleAlert,
};

/** A message that the user should not miss. Screen readers announce it when it appears. */
export function Notice({ tone = 'neutral', children }: { tone?: Tone; children: ReactNode }): ReactNode {
  const Icon = toneIcons[tone];
  return (
    <div className={classes.notice} data-tone={tone} role={tone === 'danger' ? 'alert' : 'status'}>
      <Icon size={16} />
      <div>{children}</div>
    </div>
  );
}

interface ErrorLike {
  code?: ApiErrorCode;
  message: string;
}

/** Common errors have their own translated texts, because the server's messages name people by id. */
export function errorMessage(t: Translator, { code, message }: ErrorLike): string {
  const notChecked = t(
    'Your answer could not be checked, so it was not sent. Nothing is lost. Try again in a moment.',
  );
  const messages: Partial<Record<ApiErrorCode, string>> = {
    unreachable: t('The server cannot be reached. Try again in a moment.'),
    unauthenticated: t('You had been signed out, so this did not go through. Try again.'),
    internal_error: t('Something went wrong on the server. Try again in a moment.'),
    database_unavailable: t('The service is not available. Try again in a moment.'),
    forbidden: t('You are not allowed to do this.'),
    separation_of_duties: t('You have a part in this request, so someone else must do this.'),
    not_eligible: t('This task has conditions, such as an approval limit, that this person does not meet.'),
    task_not_found: t('This task is no longer yours to see.'),
    task_closed: t('This task has already been closed.'),
    task_changed: t('This task has just been changed. Read it again before you answer.'),
    task_already_claimed: t('Someone else has claimed this task.'),
    task_already_answered: t('Your vote has already been counted.'),
    task_not_claimed: t('No one has claimed this task.'),
    task_deadline_passed: t(
      'The workflow is not waiting for this answer now, so it was not sent. If the task stays open, try again in a moment.',
    ),
    task_already_sent_back: t(
      'Someone has just sent this task back. Ask again once the requester has replied.',
    ),
    absence_overlaps: t(
      'Some of these days are part of another absence. Remove that one first, or choose other days.',
    ),
    directory_unavailable: t('The list of people cannot be reached just now. Try again in a moment.'),
    lookup_unavailable: t(
      'The choices cannot be looked up just now. Nothing is lost. Try again in a moment.',
    ),
    hook_failed: notChecked,
    hook_missing: notChecked,
    invalid_form_data: t('The answer is not complete. Check its fields.'),
  };
  return (code && messages[code]) ?? message;
}

/** Shows why a request failed, if it did. */
export function ErrorNotice({ error }: { error: ErrorLike | null }): ReactNode {
  const { t } = useI18n();
  return error && <Notice tone="danger">{errorMessage(t, error)}</Notice>;
}
