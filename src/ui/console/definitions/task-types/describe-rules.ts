import type { StoredTaskDefinition } from '../../../../client/resources/definitions.ts';
import type { Localizer } from '../../../session/session.ts';
import { formatAssignees, priorityNames } from '../../../task/labels.ts';

/** A sentence for each rule that the type sets. */
export function describeRules(
  localizer: Localizer,
  { defaultRules: rules, decideByLink }: StoredTaskDefinition,
): string[] {
  const { t, format, nameOf } = localizer;
  const timeOf = (time: unknown): string => (typeof time === 'number' ? format.duration(time) : String(time));
  const namesOf = (userIds: readonly string[]): { people: string } => ({
    people: format.list(userIds.map(nameOf)),
  });
  const escalations = (rules.escalate ?? []).flatMap(({ after, to, priority }) => {
    const time = timeOf(after);
    const people = formatAssignees(localizer, {
      roles: [...(to?.roles ?? [])],
      users: [...(to?.users ?? [])],
    });
    return [
      people && t('After {time}, it also goes to {people}.', { time, people }),
      to?.assigneeManager && t('After {time}, it also goes to the assignee’s manager.', { time }),
      priority &&
        t('After {time}, its priority becomes {priority}.', { time, priority: priorityNames(t)[priority] }),
    ];
  });
  return [
    rules.quorum !== undefined &&
      t.count(rules.quorum, '{count} person must approve.', '{count} people must approve.'),
    rules.veto === true && t('One rejection decides.'),
    rules.veto === false && t('Rejecting takes as many people as approving.'),
    rules.eligibleIf &&
      t('Whoever answers must meet this: {condition}', { condition: String(rules.eligibleIf) }),
    rules.excludeRequester === true && t('The requester may not answer.'),
    rules.excludeRequester === false && t('The requester may answer.'),
    !!rules.exclude?.length && t('Excluded: {people}.', namesOf(rules.exclude)),
    !!rules.watchers?.length && t('Watched by {people}.', namesOf(rules.watchers)),
    rules.showToRequester && t('The requester may see the task.'),
    rules.delegable === false && t('No delegate or substitute may answer.'),
    ...(rules.remindAfter ?? []).map((time) => t('A reminder is sent after {time}.', { time: timeOf(time) })),
    ...escalations,
    rules.expireAfter !== undefined && t('It expires after {time}.', { time: timeOf(rules.expireAfter) }),
    decideByLink && t('It can be answered by a link in its mail.'),
  ].filter((sentence): sentence is string => !!sentence);
}
