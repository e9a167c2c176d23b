import type { StoredTaskDefinition } from '../../../../client/resources/definitions.ts';
import type { ValueChoice } from '../../../../documents/values.ts';
import { describeCondition } from '../../../designer/pickers/conditions/describe-condition.ts';
import { readLimit } from '../../../designer/pickers/limit.ts';
import { humanize } from '../../../i18n/formats.ts';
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
    rules.eligibleIf && describeEligibility(localizer, String(rules.eligibleIf)),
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

function describeEligibility(localizer: Localizer, eligibleIf: string): string {
  const { t } = localizer;
  const { attribute, field } = readLimit(eligibleIf, []) ?? {};
  const their = (name: string): string => t('their {attribute}', { attribute: humanize(name).toLowerCase() });
  if (attribute && field)
    return t('Someone may answer only if {limit} covers {field}.', {
      limit: their(attribute),
      field: field.label,
    });
  // The directory declares no attributes, so the condition itself says which there are.
  const read = new Map(
    Array.from(eligibleIf.matchAll(/\bperson\.(?:attributes\??\.)?(\w+)/g), ([path, name]) => [
      path.replace('?', ''),
      name as string,
    ]),
  );
  const values = Array.from(
    read,
    ([expression, name]): ValueChoice => ({
      expression,
      label: name === 'roles' ? t('their list of roles') : their(name),
      schema: {},
      isOptional: false,
    }),
  );
  return t('Someone may answer only if {condition}.', {
    condition: describeCondition(localizer, eligibleIf, values),
  });
}
