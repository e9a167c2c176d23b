import type { ReactNode } from 'react';
import type { ValueChoice } from '../../../documents/values.ts';
import { getOwn } from '../../../forms/json.ts';
import { useLocalizer } from '../../session/session.ts';
import { useAssignees } from '../pickers/assignee-picker.tsx';
import { describeCondition } from '../pickers/conditions/describe-condition.ts';
import { fieldsOf } from '../pickers/fields.ts';
import { readLimit } from '../pickers/limit.ts';
import { describeTime } from '../pickers/time.ts';
import classes from './policies.module.css';

/** A stage in a sentence, and its rules in a few words each. */
export function StageSummary({
  stage,
  values,
}: {
  stage: unknown;
  values: readonly ValueChoice[];
}): ReactNode {
  const localizer = useLocalizer();
  const { t, format } = localizer;
  const field = (name: string): unknown => getOwn(stage, name);
  const fields = fieldsOf(t, values);
  const names = useAssignees(values)(field('assignTo')).map(({ label }) => label);
  const [quorum, eligibleIf] = [field('quorum'), field('eligibleIf')];
  const isQuorum = typeof quorum === 'number' && quorum > 1;
  const people =
    format.list(names, isQuorum ? 'conjunction' : 'disjunction') || t('Whoever the task type names');
  const who = isQuorum ? t('{count} people from {people}', { count: quorum, people }) : people;
  const condition = describeCondition(localizer, field('when'), values);
  const sentence = condition
    ? t('{who} must approve when {condition}.', { who, condition })
    : t('{who} must approve every request.', { who });
  const timeOf = (time: unknown): { time: string } => ({ time: describeTime(localizer, time, fields) });
  const each = (name: string): unknown[] => [field(name) ?? []].flat();
  const covered = readLimit(eligibleIf, fields)?.field;
  const rules = [
    ...each('eligibleIf').map(() =>
      covered
        ? t('Their limit must cover {field}', { field: covered.label })
        : t('Only some people may answer'),
    ),
    ...each('dueDate').map((time) => t('Due {time}', timeOf(time))),
    ...each('remindAfter').map((time) => t('Reminder {time}', timeOf(time))),
    ...each('escalate').map((step) => t('Escalates {time}', timeOf(getOwn(step, 'after')))),
    ...each('expireAfter').map((time) => t('Expires {time}', timeOf(time))),
  ];
  return (
    <>
      <span className={classes.sentence}>
        {names.length > 0 || field('taskType') !== undefined ? sentence : t('No one is asked yet.')}
      </span>
      {rules.length > 0 && <span className={classes.rules}>{rules.join(' · ')}</span>}
    </>
  );
}
