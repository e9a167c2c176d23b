import RjsfForm from '@rjsf/core';
import { type ReactNode, use, useId, useLayoutEffect, useMemo, useRef, useState } from 'react';
import { type Place, placeOfPath, withoutRowIds, withRowIds } from '../../forms/drafts/rows.ts';
import { getOwn } from '../../forms/json.ts';
import { ErrorNotice, Notice } from '../common/feedback/notice.tsx';
import { BackendContext, type FormBackend, noBackend } from '../common/values/form-backend.ts';
import { humanize } from '../i18n/formats.ts';
import { useI18n } from '../i18n/i18n.tsx';
import { FormContext, type FormSources, type FormState } from './contexts.ts';
import classes from './form.module.css';
import { FormButtons } from './form-buttons.tsx';
import { HostWidgets } from './host-widgets.ts';
import { decisionsOf } from './model/decisions.ts';
import { titleAt, unrenderedFields } from './model/fields.ts';
import { keyOf, listKeyOf } from './model/paths.ts';
import { stepOf, type WizardStep } from './model/steps.ts';
import { fields, templates, translateWith, widgets } from './rjsf/theme.tsx';
import { defaultsBehavior, useFormData } from './rjsf/use-form-data.ts';
import { type FocusRequest, type SubmissionProps, useSubmission } from './use-submission.ts';

export interface FormViewProps extends FormSources, SubmissionProps {
  /** Where uploads, downloads and look-ups go. */
  backend?: FormBackend;
  /** Used only if the form has no decision buttons. */
  submitLabel: string;
  /** For a form that answers no task: a field named `approved` is then a field like any other. */
  withoutDecision?: boolean;
  /** Shown above the buttons. */
  warning?: string;
  notices?: ReactNode;
  /** Receives the place of the focused field. */
  onCursor?(place: Place | undefined): void;
  /** Shown beside the buttons. */
  aside?: ReactNode;
}

/** A controlled form. It is not a `form` element, so Enter in a field submits nothing. */
export function FormView({ backend = noBackend, ...props }: FormViewProps): ReactNode {
  return (
    <BackendContext value={backend}>
      <FormContent {...props} />
    </BackendContext>
  );
}

function FormContent(props: FormViewProps): ReactNode {
  const { form, disabled, withoutDecision, data, onChange, onCursor } = props;
  const { t } = useI18n();
  const id = useId();
  const root = useRef<HTMLDivElement>(null);
  const hostWidgets = use(HostWidgets);
  const allWidgets = useMemo(() => ({ ...widgets, ...hostWidgets }), [hostWidgets]);
  const { schema, validator, filled, statuses, report } = useFormData(form, data);
  const hidden = useMemo(() => unrenderedFields(form, withoutRowIds(filled)), [form, filled]);
  const hiddenKeys = new Set(hidden.map(keyOf));
  const declared = useMemo(
    () => (withoutDecision ? undefined : decisionsOf(form, t)),
    [withoutDecision, form, t],
  );
  const decisions = declared && !hiddenKeys.has(declared.field) ? declared : undefined;
  const submission = useSubmission({ ...props, filled, statuses, hidden: hiddenKeys, decisions });
  const { steps, step, focus } = submission;
  const problems = disabled ? [] : submission.problems;

  const errors = new Map<string, string[]>();
  for (const { key, message } of problems)
    errors.set(key, [...new Set([...(errors.get(key) ?? []), message])]);
  // Errors of fields that are not rendered are listed below, or they would block the submit silently.
  const [placed, setPlaced] = useState('[]');
  useLayoutEffect(() => setPlaced(JSON.stringify(keysWithErrors(root.current))));
  const placedKeys = new Set(JSON.parse(placed) as string[]);
  const unplaced = problems.filter(({ key }) => !placedKeys.has(key) && !placedKeys.has(listKeyOf(key)));
  useLayoutEffect(() => {
    if (focus) moveFocus(root.current, focus);
  }, [focus]);

  const state: FormState = {
    ...props,
    placeOf: (path) => placeOfPath(filled, path),
    commitDefaults: () => onChange(filled, filled),
    hidden,
    isRendered: (key) => !hiddenKeys.has(key) && key !== decisions?.field,
    isOnOtherStep: (path) => path.length === 1 && stepOf(steps, keyOf(path)) !== step,
    errors,
    report,
  };
  const submitText = getOwn(form.uiSchema['ui:submitButtonOptions'], 'submitText');
  return (
    <div ref={root} className={classes.form}>
      {step && steps.length > 1 && <StepHeader steps={steps} step={step} />}
      <fieldset
        className={classes.body}
        disabled={disabled}
        onFocus={({ target }) => onCursor?.(placeAround(target))}
        onBlur={() => onCursor?.(undefined)}
      >
        <FormContext value={state}>
          <RjsfForm
            tagName="div"
            idPrefix={id}
            idSeparator="/"
            schema={schema}
            uiSchema={form.uiSchema}
            formData={filled}
            validator={validator}
            fields={fields}
            templates={templates}
            widgets={allWidgets}
            translateString={translateWith(t)}
            experimental_defaultFormStateBehavior={defaultsBehavior}
            disabled={disabled}
            showErrorList={false}
            onChange={({ formData }, fieldId) => {
              // Without a field, RJSF has only filled in defaults.
              if (fieldId === undefined) return;
              submission.forgetFailure();
              onChange(withRowIds(formData, filled), filled);
            }}
          />
        </FormContext>
      </fieldset>
      {unplaced.length > 0 && (
        <Notice tone="danger">
          {unplaced.map(({ key, path, message }) => {
            const field = path ? titleAt(form, path) : humanize(key);
            const text = key ? t('{field}: {problem}', { field, problem: message }) : message;
            return <div key={key + message}>{text}</div>;
          })}
        </Notice>
      )}
      {props.notices}
      {!disabled && props.warning && <Notice tone="warning">{props.warning}</Notice>}
      {!disabled && submission.holdReason && problems.length === 0 && (
        <Notice tone="accent">{submission.holdReason}</Notice>
      )}
      {!disabled && <ErrorNotice error={submission.failure} />}
      <FormButtons
        submission={submission}
        decisions={decisions}
        submitLabel={submitText ? String(submitText) : props.submitLabel}
        disabled={disabled}
        aside={props.aside}
      />
    </div>
  );
}

function StepHeader({ steps, step }: { steps: readonly WizardStep[]; step: WizardStep }): ReactNode {
  const { t } = useI18n();
  return (
    <div className={classes.stepHeader}>
      <div className={classes.progress} aria-hidden>
        {steps.map(({ index }) => (
          <span key={index} data-reached={index <= step.index || undefined} />
        ))}
      </div>
      <div className={classes.stepTitle} tabIndex={-1} data-step-title>
        <strong>{step.title}</strong>{' '}
        <span>{t('Step {number} of {count}', { number: steps.indexOf(step) + 1, count: steps.length })}</span>
      </div>
      {step.description && <p className={classes.quiet}>{step.description}</p>}
    </div>
  );
}

// Searches from the form's own element, which may be inside a shadow root.

const all = (root: Element | null, selector: string): HTMLElement[] => [
  ...(root?.querySelectorAll<HTMLElement>(selector) ?? []),
];

const isShown = (element: Element): boolean => !element.closest('[hidden]');

function placeAround(element: Element): Place {
  return JSON.parse(element.closest<HTMLElement>('[data-place]')?.dataset.place ?? '[]') as Place;
}

function keysWithErrors(root: Element | null): (string | undefined)[] {
  return all(root, '[data-key][data-invalid]').map(({ dataset }) => dataset.key);
}

function moveFocus(root: Element | null, { key }: FocusRequest): void {
  if (key === undefined) {
    all(root, '[data-step-title]')[0]?.focus();
    return;
  }
  const fields = all(root, '[data-key]').filter(isShown);
  const field =
    fields.find(({ dataset }) => dataset.invalid) ?? fields.find(({ dataset }) => dataset.key === key);
  if (!field) return;
  const controls = all(field, ':is(input, select, textarea, button):enabled').filter(isShown);
  // Never a remove or cancel button, since the key that moved the focus may still be down.
  const control = controls.find((each) => each.tagName !== 'BUTTON' || !each.title);
  (control ?? field).focus({ preventScroll: true });
  field.scrollIntoView({ block: 'nearest' });
}
