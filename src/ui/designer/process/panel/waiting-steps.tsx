import { TagsInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { entriesOf } from '../../../../forms/json.ts';
import { OptionalSelect, Select } from '../../../common/inputs/select.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { stepLabel } from '../../diagram/step-kinds.ts';
import { Issues } from '../../issues.tsx';
import { TimePicker } from '../../pickers/time-picker.tsx';
import { ValueField } from '../../pickers/value-field.tsx';
import { signalsOf, stepsOf, waitsOf } from '../edits/steps.ts';
import { type StepEditor, type StepProps, useProcess } from '../process-context.ts';
import { JumpField } from './jump-field.tsx';
import { NamedValues } from './named-values.tsx';
import { Field, withCurrent } from './parts.tsx';
import { SignalFields } from './signal-fields.tsx';

export const waitEditor: StepEditor = {
  keys: ['signal', 'timeout', 'onTimeout'],
  Main: Signals,
  Ways: Timeout,
};

export const replyEditor: StepEditor = { keys: ['to', 'result'], Main: Reply };

export const timerEditor: StepEditor = { keys: ['duration', 'until'], Main: Timer };

/** A signal is declared when a step first names it, and goes with the last one, unless it has a schema. */
function Signals({ step }: StepProps): ReactNode {
  const { t } = useI18n();
  const { root } = useProcess();
  const [signal, declared] = [step.at('signal'), root.at('signals')];
  const names = signalsOf(Object(step.value));
  function change(next: string[]): void {
    signal.set(next.length > 1 ? next : next[0]);
    const elsewhere = stepsOf(root.value).flatMap(({ fields }) =>
      fields === step.value ? [] : signalsOf(fields),
    );
    for (const name of next) if (declared.at(name).value === undefined) declared.at(name).set(true);
    for (const name of names)
      if (![...next, ...elsewhere].includes(name) && declared.at(name).value === true)
        declared.at(name).set(undefined);
  }
  return (
    <>
      <Field of={signal}>
        <TagsInput
          label={t('Signal to wait for')}
          description={t(
            'The name under which another system sends it, such as “paid”. Of several, the first to come counts.',
          )}
          data={entriesOf(declared.value).map(([name]) => name)}
          value={names}
          onChange={change}
        />
        <Issues source={signal} />
      </Field>
      {names.map((name) => (
        <SignalFields key={name} name={name} />
      ))}
    </>
  );
}

export function Timeout({ step, values }: StepProps): ReactNode {
  const { t } = useI18n();
  const timeout = step.at('timeout');
  return (
    <>
      <Field of={timeout}>
        <TimePicker source={timeout} values={values} label={t('Stop waiting after')} />
      </Field>
      {(timeout.value ?? step.at('onTimeout').value) !== undefined && (
        <JumpField
          step={step}
          field={['onTimeout']}
          label={t('If time runs out')}
          emptyLabel={t('The request fails')}
        />
      )}
    </>
  );
}

function Reply({ step, values }: StepProps): ReactNode {
  const { t } = useI18n();
  const { settled } = useProcess();
  const to = step.at('to');
  const waits = waitsOf(settled).map(({ fields }) => ({
    value: String(fields.id),
    label: stepLabel(fields, t),
  }));
  return (
    <>
      <Field of={to}>
        <OptionalSelect
          label={t('Reply to')}
          description={
            waits.length > 0
              ? t('The earlier step that waited for the signal.')
              : t('First add a step that waits for a signal, before this one.')
          }
          emptyLabel={t('Choose…')}
          {...withCurrent(to, waits)}
          onChange={to.set}
        />
        <Issues source={to} />
      </Field>
      <NamedValues source={step.at('result')} values={values} label={t('What the sender gets')} />
    </>
  );
}

function Timer({ step, values }: StepProps): ReactNode {
  const { t } = useI18n();
  const [duration, until] = [step.at('duration'), step.at('until')];
  const [chosen, setChosen] = useState<'duration' | 'until'>(
    until.value === undefined ? 'duration' : 'until',
  );
  const kind = until.value !== undefined ? 'until' : duration.value !== undefined ? 'duration' : chosen;
  return (
    <>
      <Select
        label={t('How long')}
        options={{ duration: t('For a length of time'), until: t('Until a date and time') }}
        value={kind}
        onChange={(next) => {
          setChosen(next);
          duration.set(next === 'duration' ? '1 day' : undefined);
          until.set(undefined);
        }}
      />
      <Field of={step.at(kind)}>
        {kind === 'duration' ? (
          <TimePicker source={duration} values={values} label={t('Wait for')} required />
        ) : (
          <ValueField
            source={until}
            values={values}
            label={t('Wait until')}
            schema={{ type: 'string', format: 'date-time' }}
            takesDays
            required
          />
        )}
      </Field>
    </>
  );
}
