import { NumberInput } from '@mantine/core';
import type { ReactNode } from 'react';
import type { ValueChoice } from '../../../../documents/values.ts';
import { entriesOf, getOwn, isObject } from '../../../../forms/json.ts';
import { Notice } from '../../../common/feedback/notice.tsx';
import { OptionalSelect, type SelectOption } from '../../../common/inputs/select.tsx';
import { SmallButton } from '../../../common/inputs/small-button.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { type Catalog, useCatalog } from '../../catalog.ts';
import { kindOf } from '../../diagram/step-kinds.ts';
import { Issues } from '../../issues.tsx';
import { asTemplate, writePath } from '../../pickers/syntax.ts';
import { TimePicker } from '../../pickers/time-picker.tsx';
import { outlastsRejection, undoOnRejection } from '../edits/rejections.ts';
import { type StepEditor, type StepProps, useProcess } from '../process-context.ts';
import { JumpField } from './jump-field.tsx';
import { NamedValues, SchemaValues } from './named-values.tsx';
import { Field, withCurrent } from './parts.tsx';

type Operation = Catalog['operations'][number];

const keys = ['target', 'payload', 'compensate'];
const folded = ['retry', 'timeout', 'headers'];

export const dispatchEditor: StepEditor = { keys, folded, Main: Service, Rest: Attempts };

export const callEditor: StepEditor = {
  keys: [...keys, 'onError'],
  folded: [...folded, 'onExhausted'],
  Main: Service,
  Ways: Failure,
  Rest: Attempts,
};

function Service({ step, values }: StepProps): ReactNode {
  const { t } = useI18n();
  const { root, apply } = useProcess();
  const { operations, isLoading, error } = useCatalog();
  const [target, payload, compensate] = [step.at('target'), step.at('payload'), step.at('compensate')];
  const usable = operations.filter(({ usableAs }) => usableAs.some((use) => use === step.at('type').value));
  const chosen = operations.find(({ id }) => id === target.value);
  const undoers = operations.filter(
    ({ id, usableAs, undoes }) =>
      id !== target.value &&
      usableAs.includes('compensation') &&
      (undoes === null || undoes === target.value),
  );
  function choose(id: string | undefined): void {
    target.set(id);
    const operation = operations.find((each) => each.id === id);
    const label = step.at('label');
    if (operation && [kindOf(step.at('type').value).name(t), chosen?.title].includes(String(label.value)))
      label.set(operation.title);
    payload.set(operation && payloadFor(operation, payload.value, values));
    compensate.set(
      id && operations.find(({ undoes, usableAs }) => undoes === id && usableAs.includes('compensation'))?.id,
    );
  }
  return (
    <>
      {usable.length === 0 && !isLoading && (
        <Notice tone="warning">
          {error
            ? t('The list of services could not be loaded.')
            : t(
                'No service is open to your workflows yet. Ask whoever runs this application, or delete the step.',
              )}
        </Notice>
      )}
      <Field of={target}>
        <OptionalSelect
          label={t('What to do')}
          description={chosen?.description}
          emptyLabel={t('Choose…')}
          {...withCurrent(target, usable.map(toOption))}
          onChange={choose}
        />
        <Issues source={target} />
      </Field>
      {((target.value !== undefined && chosen?.payload !== false) || payload.value !== undefined) && (
        <SchemaValues source={payload} values={values} schema={chosen?.payload} label={t('What to send')} />
      )}
      {((chosen && undoers.length > 0) || compensate.value !== undefined) && (
        <Field of={compensate}>
          <OptionalSelect
            label={t('Undo with')}
            description={t('Used if the request later fails, or is withdrawn or canceled.')}
            emptyLabel={t('Nothing')}
            {...withCurrent(compensate, undoers.map(toOption))}
            onChange={compensate.set}
          />
          <Issues source={compensate} />
        </Field>
      )}
      {compensate.value !== undefined && outlastsRejection(root.value, step.path) && (
        <Notice tone="warning">
          <div>{t('If the request is rejected later, this stays done.')}</div>
          <SmallButton mt={6} onClick={() => apply(undoOnRejection(t, root.value, step.path), 'diagram')}>
            {t('Undo it after a rejection')}
          </SmallButton>
        </Notice>
      )}
    </>
  );
}

function toOption({ id, title }: Operation): SelectOption {
  return { value: id, label: title };
}

/** Keeps what was entered under the same names, and takes the request's fields of the same name and type. */
function payloadFor({ payload: schema }: Operation, entered: unknown, values: ValueChoice[]): unknown {
  if (schema === null) return entered;
  if (schema === false || schema.type !== 'object') return undefined;
  const fields = entriesOf(schema.properties).map(([name, field]) => {
    const match = values.find(
      (value) =>
        value.expression === writePath(['input', name]) && value.schema.type === getOwn(field, 'type'),
    );
    return [
      name,
      (isObject(entered) ? getOwn(entered, name) : undefined) ?? (match && asTemplate(match.expression)),
    ];
  });
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

function Failure({ step }: StepProps): ReactNode {
  const { t } = useI18n();
  return (
    <JumpField step={step} field={['onError']} label={t('If it fails')} emptyLabel={t('The request fails')} />
  );
}

function Attempts({ step, values }: StepProps): ReactNode {
  const { t } = useI18n();
  const [retry, exhausted] = [step.at('retry'), step.at('onExhausted')];
  const attempts = retry.at('maxAttempts');
  return (
    <>
      <Field of={retry}>
        <NumberInput
          label={t('Most attempts')}
          description={t(
            'The service has limits of its own, which apply where these are empty or go beyond them.',
          )}
          min={1}
          allowDecimal={false}
          allowNegative={false}
          value={typeof attempts.value === 'number' ? attempts.value : ''}
          onChange={(count) => attempts.set(typeof count === 'number' ? count : undefined)}
        />
        <Issues source={attempts} />
        <Issues source={retry} exact />
      </Field>
      <TimePicker source={retry.at('initialDelay')} label={t('Pause after the first attempt')} />
      <TimePicker source={retry.at('maxDelay')} label={t('Longest pause between attempts')} />
      <Field of={step.at('timeout')}>
        <TimePicker source={step.at('timeout')} label={t('Time limit of one attempt')} />
      </Field>
      {step.at('type').value === 'call' && (
        <Field of={exhausted}>
          <OptionalSelect
            label={t('When no attempt is left')}
            emptyLabel={t('Take the path for a failure, or else wait for an administrator')}
            {...withCurrent(exhausted, [
              { value: 'fail', label: t('Count it as a failure') },
              { value: 'stall', label: t('Wait for an administrator') },
            ])}
            onChange={exhausted.set}
          />
          <Issues source={exhausted} />
        </Field>
      )}
      <NamedValues source={step.at('headers')} values={values} label={t('Headers')} />
    </>
  );
}
