import { Checkbox, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import type { ValueChoice } from '../../../documents/values.ts';
import { getOwn, isObject } from '../../../forms/json.ts';
import { OptionalSelect, Select } from '../../common/inputs/select.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import { priorityNames } from '../../task/labels.ts';
import { Issues } from '../issues.tsx';
import type { Source } from '../source.ts';
import { Alarms } from './alarms.tsx';
import { AssigneePicker, PeoplePicker } from './assignee-picker.tsx';
import { CustomValue } from './custom-value.tsx';
import { Fold } from './fold.tsx';
import { LimitPicker } from './limit-picker.tsx';
import classes from './pickers.module.css';
import { TimePicker } from './time-picker.tsx';

interface Props {
  /** A task step, a stage, or a task type's default rules. */
  source: Source;
  /** What its fields can read. */
  values?: readonly ValueChoice[];
  /** What a step's `contextData` holds, which is all that an approval limit can read. */
  context?: readonly ValueChoice[];
  /** A task type has its due time and priority beside its rules. */
  use?: 'step' | 'stage' | 'type';
  /** False for a task whose form neither approves nor rejects. */
  isDeciding?: boolean;
  /** More settings that are rarely used. */
  children?: ReactNode;
}

const maxQuorum = 25;
const timeRules = ['remindAfter', 'escalate', 'expireAfter'];
const peopleRules = ['eligibleIf', 'exclude', 'excludeRequester', 'delegable', 'watchers', 'showToRequester'];

/** Edits how many must approve a task, its times, and who may answer it. */
export function TaskRules({
  source,
  values,
  context,
  use = 'step',
  isDeciding = true,
  children,
}: Props): ReactNode {
  const { t } = useI18n();
  const { hasDirectory } = useSession().me;
  const [quorum, veto, eligibleIf] = [source.at('quorum'), source.at('veto'), source.at('eligibleIf')];
  const times = { values, business: true };
  // A rule that is left out then comes from the type, so each choice is written out.
  const inherits = getOwn(source.value, 'taskType') !== undefined;
  const flag = (name: string, label: string, usually: boolean): ReactNode => (
    <Flag source={source.at(name)} {...{ label, usually, inherits }} />
  );
  return (
    <Stack gap="sm">
      <div className={classes.columns}>
        {(isDeciding || quorum.value !== undefined) && <Quorum source={quorum} inherits={inherits} />}
        {use !== 'type' && (
          <TimePicker
            {...times}
            source={source.at('dueDate')}
            label={t('Time to answer')}
            placeholder={inherits ? undefined : '3'}
          />
        )}
      </div>
      {(veto.value !== undefined || (quorum.value ?? 1) !== 1) &&
        flag('veto', t('One rejection is enough to reject'), true)}
      <div>
        <RuleGroup title={t('If no one answers in time')} source={source} keys={timeRules}>
          <Alarms
            source={source.at('remindAfter')}
            label={t('Reminders')}
            addLabel={t('Add a reminder')}
            removeLabel={t('Remove the reminder')}
            fresh="2 business days"
          >
            {(reminder) => <TimePicker {...times} required source={reminder} label={t('Remind after')} />}
          </Alarms>
          <Alarms
            source={source.at('escalate')}
            label={t('Escalations')}
            addLabel={t('Add an escalation')}
            removeLabel={t('Remove the escalation')}
            fresh={{
              after: '3 business days',
              ...(hasDirectory ? { to: { assigneeManager: true } } : { priority: 'high' }),
            }}
          >
            {(step) =>
              isObject(step.value) ? (
                <Stack gap="xs">
                  <TimePicker {...times} required source={step.at('after')} label={t('Escalate after')} />
                  <AssigneePicker
                    source={step.at('to')}
                    values={values}
                    manager="assigneeManager"
                    label={t('Also ask')}
                  />
                  <Priority
                    source={step.at('priority')}
                    label={t('Raise the priority to')}
                    emptyLabel={t('Leave it as it is')}
                  />
                  <Issues source={step} exact />
                </Stack>
              ) : (
                <CustomValue source={step} />
              )
            }
          </Alarms>
          <TimePicker
            {...times}
            source={source.at('expireAfter')}
            label={t('Give up after')}
            placeholder={inherits ? undefined : t('Never')}
            description={
              use === 'stage'
                ? t('The request then ends as expired. That is final, and never counts as an approval.')
                : t('The task then closes unanswered. That is final, and never counts as an approval.')
            }
          />
        </RuleGroup>
        <RuleGroup title={t('Who may answer')} source={source} keys={peopleRules}>
          {(hasDirectory || eligibleIf.value !== undefined) && (
            <LimitPicker source={eligibleIf} values={use === 'stage' ? values : context} />
          )}
          {flag('excludeRequester', t('The requester may not answer'), isDeciding)}
          {flag('delegable', t('A delegate or a substitute may answer'), true)}
          <PeoplePicker
            source={source.at('exclude')}
            values={values}
            label={t('People who may not answer')}
          />
          {flag('showToRequester', t('The requester may see the task and comment'), false)}
          <PeoplePicker
            source={source.at('watchers')}
            values={values}
            label={t('Others who may see it and comment')}
          />
        </RuleGroup>
        {(use !== 'type' || children) && (
          <RuleGroup
            title={t('More')}
            source={source}
            keys={use === 'stage' ? ['priority', 'title', 'description', 'taskType'] : ['priority']}
          >
            {use !== 'type' && (
              <Priority
                source={source.at('priority')}
                label={t('Priority')}
                emptyLabel={t('The usual one')}
              />
            )}
            {children}
          </RuleGroup>
        )}
      </div>
    </Stack>
  );
}

interface RuleGroupProps {
  title: string;
  source: Source;
  keys: string[];
  children: ReactNode;
}

function RuleGroup({ title, source, keys, children }: RuleGroupProps): ReactNode {
  const { t } = useI18n();
  const holds = keys.map((key) => source.at(key));
  const count = holds.filter(({ value }) => value !== undefined).length;
  const summary = (
    <>
      {title} {count > 0 && <small>{t.count(count, '{count} setting', '{count} settings')}</small>}
    </>
  );
  return (
    <Fold summary={summary} holds={holds}>
      <Stack gap="sm">{children}</Stack>
    </Fold>
  );
}

function Quorum({ source, inherits }: { source: Source; inherits: boolean }): ReactNode {
  const { t } = useI18n();
  const label = t('How many must approve');
  const counts = Array.from({ length: maxQuorum }, (_, index) => index + 1);
  const { value } = source;
  if (value !== undefined && !counts.includes(value as number)) return <CustomValue {...{ source, label }} />;
  const options = counts.map((count) => ({
    value: String(count),
    label: t.count(count, '{count} person', '{count} people'),
  }));
  return (
    <div>
      <Select
        label={label}
        options={inherits ? [{ value: '', label: t('As the task type says') }, ...options] : options}
        value={String(value ?? (inherits ? '' : 1))}
        onChange={(count) => source.set(count === (inherits ? '' : '1') ? undefined : Number(count))}
      />
      <Issues source={source} />
    </div>
  );
}

function Priority({ source, ...props }: { source: Source; label: string; emptyLabel: string }): ReactNode {
  const { t } = useI18n();
  const names: Record<string, string> = priorityNames(t);
  const value = source.value as string | undefined;
  if (value !== undefined && !Object.hasOwn(names, value))
    return <CustomValue source={source} label={props.label} />;
  return <OptionalSelect {...props} options={names} value={value} onChange={source.set} />;
}

interface FlagProps {
  source: Source;
  label: string;
  /** What applies while it is left out. */
  usually: boolean;
  inherits?: boolean;
}

export function Flag({ source, label, usually, inherits }: FlagProps): ReactNode {
  const { t } = useI18n();
  const { value } = source;
  if (value !== undefined && typeof value !== 'boolean') return <CustomValue {...{ source, label }} />;
  return (
    <div>
      {inherits ? (
        <OptionalSelect<string>
          label={label}
          emptyLabel={t('As the task type says')}
          options={{ true: t('Yes'), false: t('No') }}
          value={value?.toString()}
          onChange={(chosen) => source.set(chosen && chosen === 'true')}
        />
      ) : (
        <Checkbox
          label={label}
          checked={value ?? usually}
          onChange={({ currentTarget: { checked } }) => source.set(checked === usually ? undefined : checked)}
        />
      )}
      <Issues source={source} />
    </div>
  );
}
