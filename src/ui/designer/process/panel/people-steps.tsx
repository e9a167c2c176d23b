import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { decisionOf } from '../../../../forms/decision.ts';
import { attempt, entriesOf, isObject } from '../../../../forms/json.ts';
import { Notice } from '../../../common/feedback/notice.tsx';
import { OptionalSelect, Select } from '../../../common/inputs/select.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { type Catalog, useCatalog } from '../../catalog.ts';
import { Issues } from '../../issues.tsx';
import { AssigneePicker } from '../../pickers/assignee-picker.tsx';
import { asTemplate, referenceOf, writePath } from '../../pickers/syntax.ts';
import { TaskRules } from '../../pickers/task-rules.tsx';
import { ValueField } from '../../pickers/value-field.tsx';
import { StagesDesigner } from '../../policies/stages-designer.tsx';
import type { Source } from '../../source.ts';
import { contextOf, firstStages, plainForm } from '../edits/new-steps.ts';
import { readersOf } from '../edits/references.ts';
import { setJump } from '../edits/structure.ts';
import { type StepEditor, type StepProps, useProcess } from '../process-context.ts';
import { FormField } from './form-field.tsx';
import { JumpField } from './jump-field.tsx';
import { NamedValues } from './named-values.tsx';
import { Field, Section, withCurrent } from './parts.tsx';
import { requestFormOf } from './request-form.ts';
import { Timeout } from './waiting-steps.tsx';

export const approvalEditor: StepEditor = {
  keys: ['policy', 'stages', 'distinctApprovers', 'onRejection'],
  folded: ['title', 'description', 'contextData'],
  Main: Approvers,
  Ways: Rejection,
  Rest: (props) => (
    <>
      <Title {...props} />
      <Instructions {...props} />
      <Shown {...props} />
    </>
  ),
};

const ruleKeys =
  'priority dueDate quorum veto exclude excludeRequester eligibleIf watchers showToRequester delegable remindAfter escalate expireAfter';

export const taskEditor: StepEditor = {
  keys: ['assignTo', 'description', 'taskType', 'form', 'onRejection', 'onExpiry', ...ruleKeys.split(' ')],
  folded: ['title', 'contextData', 'timeout', 'onTimeout', 'key'],
  Main: Task,
  Ways: TaskWays,
  Rest: TaskRest,
};

function Approvers({ step, context }: StepProps): ReactNode {
  const { t } = useI18n();
  const { policies, has } = useCatalog();
  const policy = step.at('policy');
  const chosen = policies.find(({ name }) => name === policy.value);
  const given = context.map(({ expression }) => referenceOf(asTemplate(expression))?.[1]);
  const lacking = chosen?.fields.filter((field) => !given.includes(field)) ?? [];
  function choose(name: string | undefined): void {
    policy.set(name);
    step.at('stages').set(name ? undefined : firstStages({ t, hasManagers: has.managers }));
    step.at('distinctApprovers').set(undefined);
  }
  return (
    <Section title={t('Who approves')}>
      {(policies.length > 0 || policy.value !== undefined) && (
        <Field of={policy}>
          <OptionalSelect
            label={t('Approval policy')}
            emptyLabel={t('None: set the stages here')}
            {...withCurrent(
              policy,
              policies.map(({ name, title }) => ({ value: name, label: title })),
            )}
            onChange={choose}
          />
        </Field>
      )}
      <Issues source={policy} />
      {chosen && (
        <Text size="sm" c="dimmed">
          {t('Its stages: {names}', { names: chosen.stages.map(({ name }) => name).join(', ') })}
        </Text>
      )}
      {lacking.length > 0 && (
        <Notice tone="warning">
          {t(
            'This policy reads values that this step may not give it, so a request could get stuck: {names}. Add fields with these keys to the form, or name them under “What they see”.',
            { names: lacking.join(', ') },
          )}
        </Notice>
      )}
      {(policy.value === undefined || step.at('stages').value !== undefined) && (
        <Field of={step.at('stages')}>
          <StagesDesigner source={step} values={context} />
        </Field>
      )}
    </Section>
  );
}

function Task(props: StepProps): ReactNode {
  const { step, values, context } = props;
  const { t } = useI18n();
  const { root, apply } = useProcess();
  const catalog = useCatalog();
  const [taskType, form] = [step.at('taskType'), step.at('form')];
  const id = String(step.at('id').value);

  /** A form that can reject needs a way for that, and one that cannot must have none. */
  function followDecision(decides: boolean): void {
    const hasWay = step.at('onRejection').value !== undefined;
    const isBranchedOn = readersOf(root.value, ['steps', id]).some(
      ({ fields }) => fields.type === 'decision',
    );
    if (decides !== hasWay && !(decides && isBranchedOn))
      apply(setJump(t, root.value, step.path, ['onRejection'], decides ? 'ending' : 'none'));
  }
  function chooseType(name: string | undefined): void {
    taskType.set(name);
    form.set(name ? undefined : plainForm(t, String(step.at('label').value ?? id)));
    followDecision(catalog.taskTypes.some((type) => type.taskType === name && type.isDeciding));
  }

  return (
    <>
      <Field of={step.at('assignTo')}>
        <AssigneePicker source={step.at('assignTo')} values={values} label={t('Who does it')} />
      </Field>
      <Instructions {...props} />
      <Section title={t('What they fill in')}>
        {(catalog.taskTypes.length > 0 || taskType.value !== undefined) && (
          <Field of={taskType}>
            <OptionalSelect
              label={t('Task type')}
              emptyLabel={t('None: design a form here')}
              {...withCurrent(
                taskType,
                catalog.taskTypes.map((type) => ({ value: type.taskType, label: type.name })),
              )}
              onChange={chooseType}
            />
          </Field>
        )}
        <Issues source={taskType} />
        {(taskType.value === undefined || form.value !== undefined) && (
          <FormField
            form={form}
            use="task"
            title={t('Form of the task')}
            answer={['steps', id, 'payload']}
            values={context}
            onClose={() => followDecision(isDeciding(step, catalog))}
          />
        )}
      </Section>
      <Section title={t('Times and rules')}>
        <div data-field={ruleKeys}>
          <TaskRules source={step} {...{ values, context }} isDeciding={isDeciding(step, catalog)} />
        </div>
      </Section>
    </>
  );
}

function isDeciding(step: Source, { taskTypes }: Catalog): boolean {
  const form = step.at('form').value;
  if (!isObject(form))
    return taskTypes.some((type) => type.taskType === step.at('taskType').value && type.isDeciding);
  return (
    attempt(() => decisionOf({ jsonSchema: {}, uiSchema: {}, defaultValues: {}, ...form })?.approve) !==
    undefined
  );
}

function Rejection({ step }: StepProps): ReactNode {
  const { t } = useI18n();
  const isUnset = step.at('onRejection').value === undefined;
  return (
    <JumpField
      step={step}
      field={['onRejection']}
      label={t('If rejected')}
      emptyLabel={isUnset ? t('The same step, and a later choice tells them apart') : undefined}
    />
  );
}

function TaskWays(props: StepProps): ReactNode {
  const { step } = props;
  const { t } = useI18n();
  const has = (key: string): boolean => step.at(key).value !== undefined;
  const decides = isDeciding(step, useCatalog());
  return (
    <>
      {decides && <Rejection {...props} />}
      {!decides && has('onRejection') && (
        <JumpField
          step={step}
          field={['onRejection']}
          label={t('If rejected')}
          emptyLabel={t('It cannot be rejected')}
        />
      )}
      {(has('expireAfter') || has('onExpiry')) && (
        <JumpField
          step={step}
          field={['onExpiry']}
          label={t('If it expires')}
          emptyLabel={t('The request fails')}
        />
      )}
    </>
  );
}

function TaskRest(props: StepProps): ReactNode {
  const { t } = useI18n();
  const { step, values } = props;
  const key = step.at('key');
  return (
    <>
      <Title {...props} />
      <Shown {...props} />
      <Timeout {...props} />
      {(step.at('form').value === undefined || key.value !== undefined) && (
        <Field of={key}>
          <ValueField
            source={key}
            values={values}
            label={t('Share it between requests by')}
            description={t('Requests with the same value here wait for one task.')}
          />
        </Field>
      )}
    </>
  );
}

function Title({ step, values }: StepProps): ReactNode {
  const { t } = useI18n();
  return (
    <Field of={step.at('title')}>
      <ValueField source={step.at('title')} values={values} label={t('Title in the inbox')} />
    </Field>
  );
}

function Instructions({ step, values }: StepProps): ReactNode {
  const { t } = useI18n();
  return (
    <Field of={step.at('description')}>
      <ValueField source={step.at('description')} values={values} label={t('Instructions')} multiline />
    </Field>
  );
}

/** What people see beside their form. */
function Shown({ step, values }: StepProps): ReactNode {
  const { t } = useI18n();
  const { root } = useProcess();
  const context = step.at('contextData');
  const isWhole = /^\$\{input( \?\? \{\})?\}$/.test(String(context.value));
  // Each field keeps its name, so that conditions and the form's formats still apply.
  const eachField = (): object =>
    Object.fromEntries(
      entriesOf(requestFormOf(root).at('jsonSchema', 'properties').value).map(([key]) => [
        key,
        asTemplate(writePath(['input', key])),
      ]),
    );
  return (
    <Field of={context}>
      <Select
        label={t('What they see')}
        options={{ whole: t('The whole request'), chosen: t('Values that I choose') }}
        value={isWhole ? 'whole' : 'chosen'}
        onChange={(what) => context.set(what === 'whole' ? contextOf(root.value) : eachField())}
      />
      {isWhole ? <Issues source={context} /> : <NamedValues source={context} values={values} />}
    </Field>
  );
}
