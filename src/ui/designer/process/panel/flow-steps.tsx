import { ActionIcon, Group, Text } from '@mantine/core';
import { ArrowUp } from 'lucide-react';
import type { ReactNode } from 'react';
import { entriesOf, isObject, listOf } from '../../../../forms/json.ts';
import { Select } from '../../../common/inputs/select.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { kindOf } from '../../diagram/step-kinds.ts';
import { Issues } from '../../issues.tsx';
import { ConditionBuilder } from '../../pickers/conditions/condition-builder.tsx';
import { AddButton, RemoveButton } from '../../pickers/row-buttons.tsx';
import { Flag } from '../../pickers/task-rules.tsx';
import { ValueField } from '../../pickers/value-field.tsx';
import { applyEdits } from '../edits/apply.ts';
import { newBranch } from '../edits/new-steps.ts';
import { followRename } from '../edits/references.ts';
import { freeName, idMaker, stepsOf } from '../edits/steps.ts';
import { addCase, setJump } from '../edits/structure.ts';
import { type StepEditor, type StepProps, useProcess } from '../process-context.ts';
import { JumpField } from './jump-field.tsx';
import { NamedValues } from './named-values.tsx';
import classes from './panel.module.css';
import { Field, followed, NameInput, PlainText, Section } from './parts.tsx';

export const decisionEditor: StepEditor = { keys: ['cases', 'otherwise'], Main: Cases };
export const forkEditor: StepEditor = { keys: ['join', 'branches'], Main: Branches };
export const completeEditor: StepEditor = { keys: ['result'], Main: Result };
export const failEditor: StepEditor = { keys: ['message'], folded: ['code'], Main: Failure, Rest: Code };
export const undoEditor: StepEditor = { Main: Explanation };

function Cases({ step, values }: StepProps): ReactNode {
  const { t } = useI18n();
  const { root, apply } = useProcess();
  const cases = step.at('cases');
  const { length } = listOf(cases.value);
  return (
    <Section title={t('Paths')}>
      <Text size="sm" c="dimmed">
        {t('A request takes the first path whose condition holds. Add steps to a path in the diagram.')}
      </Text>
      {Array.from({ length }, (_, index) => {
        const name = t('Path {number}', { number: index + 1 });
        const field = ['cases', index, 'next'];
        return (
          <fieldset key={name} className={classes.card} aria-label={name} data-field="cases">
            <Group gap={2}>
              <Text size="sm" fw={600} flex={1}>
                {name}
              </Text>
              {index > 0 && (
                <ActionIcon
                  variant="subtle"
                  color="gray"
                  aria-label={t('Move {name} up', { name })}
                  onClick={() => cases.move(index, index - 1)}
                >
                  <ArrowUp size={15} />
                </ActionIcon>
              )}
              {length > 1 && (
                <RemoveButton
                  label={t('Remove {name}', { name })}
                  onClick={() => apply(setJump(t, root.value, step.path, field, 'none'))}
                />
              )}
            </Group>
            <ConditionBuilder
              source={cases.at(index, 'when')}
              values={values}
              label={t('If')}
              emptyText={t('No condition yet')}
            />
            <JumpField step={step} field={field} label={t('Go to')} />
            <Issues source={cases.at(index)} exact />
          </fieldset>
        );
      })}
      <Issues source={cases} exact />
      <AddButton label={t('Add a path')} onClick={() => apply(addCase(t, root.value, step.path))} />
      <JumpField step={step} field={['otherwise']} label={t('If no condition holds')} />
    </Section>
  );
}

function Branches({ step }: StepProps): ReactNode {
  const { t } = useI18n();
  const { root } = useProcess();
  const [join, branches] = [step.at('join'), step.at('branches')];
  const names = entriesOf(branches.value).map(([name]) => name);
  const result = ['steps', String(step.at('id').value)];
  function rename(old: string, name: string): void {
    applyEdits(root, followRename(root.value, [...result, old], [...result, name]));
    branches.at(old).rename(name);
  }
  return (
    <>
      <Field of={join}>
        <Select<string>
          label={t('Go on when')}
          options={{
            first_failure: t('All are done. One failure stops the others'),
            all: t('All are done. After a failure, the others finish'),
            first_success: t('The first is done. The others are stopped'),
          }}
          value={String(join.value ?? 'all')}
          onChange={join.set}
        />
        <Issues source={join} />
      </Field>
      <Section title={t('Branches')}>
        <Text size="sm" c="dimmed">
          {t('They all begin at once. Add steps to a branch in the diagram.')}
        </Text>
        {names.map((name, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a row keeps the focus when it is renamed
          <div key={index} data-field="branches">
            <Group gap={6} align="end" wrap="nowrap">
              <NameInput
                label={t('Branch {number}', { number: index + 1 })}
                value={name}
                taken={names}
                onChange={(next) => rename(name, next)}
              />
              {names.length > 1 && (
                <RemoveButton
                  label={t('Remove {name} with its steps', { name })}
                  onClick={() => branches.at(name).set(undefined)}
                />
              )}
            </Group>
            <Issues source={branches.at(name)} exact />
          </div>
        ))}
        <Issues source={branches} exact />
        <AddButton
          label={t('Add a branch')}
          onClick={() =>
            branches
              .at(freeName(`branch${names.length + 1}`, new Set(names), '-'))
              .set(newBranch(t, idMaker(root.value)))
          }
        />
      </Section>
    </>
  );
}

function Result({ step, values }: StepProps): ReactNode {
  const { t } = useI18n();
  const { root } = useProcess();
  const result = step.at('result');
  const isInBranch = step.path.length > 2;
  const label = isInBranch ? t('Result of the branch') : t('Closing message');
  // The first message is written in order to be seen. Results that were there before may not be.
  const message = followed(result, (text) => {
    const isFirst = stepsOf(root.value).every(({ fields }) => fields.result === undefined);
    if (text !== undefined && isFirst && root.at('showResult').value === undefined)
      root.at('showResult').set(true);
  });
  return (
    <>
      {isInBranch && (
        <Text size="sm" c="dimmed">
          {t('This ends only its branch.')}
        </Text>
      )}
      {isObject(result.value) ? (
        <NamedValues source={result} values={values} label={t('Result')} />
      ) : (
        <Field of={result}>
          <ValueField source={isInBranch ? result : message} values={values} label={label} multiline />
        </Field>
      )}
      {!isInBranch && result.value !== undefined && (
        <Flag
          source={root.at('showResult')}
          label={t('The requester sees the closing message')}
          usually={false}
        />
      )}
      {result.value === undefined && (
        <AddButton label={t('Give named values instead')} onClick={() => result.set({ name: '' })} />
      )}
    </>
  );
}

function Failure({ step, values }: StepProps): ReactNode {
  const { t } = useI18n();
  return (
    <Field of={step.at('message')}>
      <ValueField
        source={step.at('message')}
        values={values}
        label={t('What went wrong')}
        description={t('Administrators see this. Earlier steps that can be undone are undone.')}
        multiline
        required
      />
    </Field>
  );
}

function Code({ step }: StepProps): ReactNode {
  const { t } = useI18n();
  return (
    <PlainText
      source={step.at('code')}
      label={t('Error code')}
      description={t('For other systems to tell failures apart.')}
    />
  );
}

function Explanation({ step }: StepProps): ReactNode {
  const { t } = useI18n();
  return (
    <Text size="sm" c="dimmed">
      {kindOf(step.at('type').value).description(t)}
    </Text>
  );
}
