import type { Trial } from '../../../client/resources/trials.ts';
import type { NotificationKind } from '../../../tasks/task.ts';
import { humanize } from '../../i18n/formats.ts';
import type { Translator } from '../../i18n/i18n.tsx';
import { firstOf, requestStatusLabels } from '../../requests/labels.ts';
import { type Localizer, useLocalizer } from '../../session/session.ts';
import { attentionText, formatPerson } from '../../task/labels.ts';

export type TrialEvent = Trial['events'][number];
export type TrialTask = Trial['tasks'][number];

/** Also names the approvers who are made up where there is no directory. */
export function useTrialLocalizer(): Localizer {
  const localizer = useLocalizer();
  const nameOf = (userId: string): string => {
    const number = /^trial:(\d+)$/.exec(userId)?.[1];
    return number ? localizer.t('Approver {number}', { number }) : localizer.nameOf(userId);
  };
  return { ...localizer, nameOf };
}

/** `step` is the label of the event's step. */
export function describeEvent(localizer: Localizer, event: TrialEvent, step: string): string {
  const { t, format, nameOf } = localizer;
  const { kind, people = [], roles = [], subject = '', text = '', cause, outcome } = event;
  const everyone = [
    ...people.map(nameOf),
    ...roles.map((role) => t('the role {role}', { role: humanize(role) })),
  ];
  const who = format.list(firstOf(t, everyone));
  const name = people[0] === undefined ? '' : formatPerson(localizer, people[0], event.onBehalfOf);
  const values = { who, name, subject, text, step };
  const why = cause ? ` ${attentionText(t, cause)}` : '';
  const sentences: Record<TrialEvent['kind'], () => string> = {
    started: () => t('{name} sent the request.', values),
    stage_skipped: () => t('“{subject}” was skipped, because its condition does not apply.', values),
    asked: () => (who ? t('“{subject}” went to {who}.', values) : t('“{subject}” began.', values)),
    assigned: () => t('“{subject}” went to {who}, as the manager.', values),
    notified: () => describeNotice(t, event.notices?.[0], values),
    answered() {
      if (text) return t('{name} chose “{text}” in “{subject}”.', values);
      if (outcome === 'approved') return t('{name} approved “{subject}”.', values);
      return outcome === 'rejected'
        ? t('{name} rejected “{subject}”.', values)
        : t('{name} answered “{subject}”.', values);
    },
    sent_back: () => t('{name} sent “{subject}” back: “{text}”', values),
    replied: () => t('{name} replied: “{text}”', values),
    resumed: () => t('“{subject}” went on without a reply.', values),
    escalated: () =>
      (who
        ? t('“{subject}” was escalated to {who}.', values)
        : t('“{subject}” was escalated, and no one was added.', values)) + why,
    attention_needed: () => t('No one can finish “{subject}”.', values) + why,
    expired: () => t('“{subject}” expired.', values),
    closed: () => t('“{subject}” was closed without an answer.', values),
    called: () => t('“{step}” would call its service.', values),
    returned: () => t('“{step}” succeeded.', values),
    call_failed: () => t('“{step}” failed: {text}', values),
    dispatched: () => t('“{step}” would send its message.', values),
    undone: () => t('“{step}” would be undone.', values),
    undeliverable: () => t('The service would refuse what “{step}” sends. {text}', values),
    signaled: () => t('“{signal}” arrived.', { signal: humanize(subject) }),
    time_up: () => t('The time of “{step}” was up.', values),
    requester_told: () =>
      t('{name} would be told the outcome: {outcome}.', {
        name,
        outcome: requestStatusLabels(t)[outcome ?? 'completed'].label,
      }) + (text && ` ${t('Reason: {reason}', { reason: text })}`),
  };
  return sentences[kind]();
}

function describeNotice(
  t: Translator,
  kind: NotificationKind | undefined,
  values: Record<string, string>,
): string {
  if (kind === 'reminder') return t('{who} would be reminded of “{subject}”.', values);
  if (kind === 'due_soon') return t('{who} would be told that “{subject}” is due soon.', values);
  if (kind === 'overdue') return t('{who} would be told that “{subject}” is overdue.', values);
  if (kind === 'reply_reminder') return t('{who} would be reminded to reply.', values);
  return t('{who} would be notified.', values);
}

/** Why someone who has the task cannot answer it. */
export function describeBar(t: Translator, why: TrialTask['unable'][number]['why'], name: string): string {
  const sentences: Record<typeof why, string> = {
    requester: t('{name} cannot decide their own request.', { name }),
    voted: t('{name} has already answered.', { name }),
    excluded: t('{name} is excluded, or has decided another stage.', { name }),
    not_eligible: t('{name} does not meet its conditions, such as an approval limit.', { name }),
    away: t('{name} is away, with no substitute who can answer.', { name }),
    unknown: t('{name} is not in the directory, or may not answer tasks.', { name }),
  };
  return sentences[why];
}
