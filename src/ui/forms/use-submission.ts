import { useRef, useState } from 'react';
import { ApiError } from '../../client/api-error.ts';
import { withoutRowIds } from '../../forms/drafts/rows.ts';
import type { Form, Path } from '../../forms/form.ts';
import { getOwn } from '../../forms/json.ts';
import { useI18n } from '../i18n/i18n.tsx';
import type { WidgetStatus } from './contexts.ts';
import type { DecisionChoice, Decisions } from './model/decisions.ts';
import { checkedAnswerOf, holdsInput, presetAt, titleAt, unrenderedFields } from './model/fields.ts';
import { isWithin, keyOf, withValue } from './model/paths.ts';
import { stepOf, stepsOf, type WizardStep } from './model/steps.ts';
import { translateIssue } from './model/translate-issue.ts';

/** Called just before a valid answer is sent. If it returns a message, that is shown and nothing is sent. */
export type BeforeSubmit = () => string | undefined | Promise<string | undefined>;

export interface SubmissionProps {
  form: Form;
  /** What was typed. It starts as the form's `defaultValues`. */
  data: unknown;
  /** Keeps the input, but blocks further edits. */
  disabled?: boolean;
  /** Called only for the user's own edits. `before` is what the form showed, including defaults. */
  onChange(data: unknown, before: unknown): void;
  /** Returns the fields that others have changed since the last call. They block the submit once. */
  takeUnseen?(): Promise<Path[]>;
  beforeSubmit?: BeforeSubmit;
  /** If it rejects, the form shows why and stays as it was. */
  onSubmit(data: unknown): Promise<unknown>;
  /** The index in `ui:steps` at which a wizard opens. */
  firstStep?: number;
  onStep?(index: number): void;
}

interface Options extends SubmissionProps {
  filled: unknown;
  statuses: readonly WidgetStatus[];
  hidden: ReadonlySet<string>;
  decisions?: Decisions;
}

interface FieldError {
  key: string;
  /** Missing in the server's errors, which have only the key. */
  path?: Path;
  message: string;
}

/** Where the focus should go: to the first error, or else the field, or else the step's title. */
export interface FocusRequest {
  key?: string;
}

export interface Submission {
  steps: WizardStep[];
  step?: WizardStep;
  /** The errors to show. They appear after Next or a submit, and then update while the user types. */
  problems: FieldError[];
  /** Why a valid answer was not sent. */
  holdReason?: string;
  failure: Error | null;
  sending?: { choice?: DecisionChoice };
  /** Chosen, but not sent yet. */
  pending?: DecisionChoice;
  /** Takes the choice out of the data, with the fields and errors that it brought. */
  dropPending(): void;
  focus?: FocusRequest;
  /** Moving forward validates the current step. */
  goTo(step: WizardStep): void;
  submit(choice?: DecisionChoice): Promise<void>;
  /** Call it after an edit, since the server's errors may no longer apply. */
  forgetFailure(): void;
}

const keysOf = (errors: FieldError[]): string[] => errors.map(({ key }) => key);

/** Validates and submits a form, step by step if it is a wizard. */
export function useSubmission(options: Options): Submission {
  const { form, filled, statuses, hidden, decisions, onChange, takeUnseen, onSubmit } = options;
  const { t, format } = useI18n();
  const [stepIndex, keepStepIndex] = useState(options.firstStep ?? 0);
  const setStepIndex = (index: number): void => {
    keepStepIndex(index);
    options.onStep?.(index);
  };
  // A choice in the draft is left from a submit that was blocked on an earlier visit.
  const [pendingValue, setPendingValue] = useState(() => {
    const drafted = decisions && getOwn(options.data, decisions.field);
    return decisions && drafted !== presetAt(form, [decisions.field]) ? drafted : undefined;
  });
  const [checkedUpTo, setCheckedUpTo] = useState(-1);
  const [holdReason, setHoldReason] = useState<string>();
  const [failure, setFailure] = useState<Error | null>(null);
  const [sending, setSending] = useState<Submission['sending']>();
  const [focus, setFocus] = useState<FocusRequest>();
  const isSending = useRef(false);
  // The fields that only an undone choice had shown. What was typed there is kept, so leaving it out needs a warning.
  const [undone, setUndone] = useState<readonly string[]>([]);

  const stepsFor = (keys: Iterable<string>): WizardStep[] => stepsOf(form, new Set(keys), decisions?.field);
  const steps = stepsFor(hidden);
  const step = steps.find(({ index }) => index >= stepIndex) ?? steps.at(-1);
  const indexOf = (key: string, inSteps = steps): number => stepOf(inSteps, key)?.index ?? 0;
  const translate = (message: string): string => translateIssue(message, { t, format });
  const widgetErrorsOf = (some: readonly WidgetStatus[]): FieldError[] =>
    some.flatMap(({ path, error }) => (error ? { key: keyOf(path), path, message: error } : []));

  function check(data: unknown): { answer: unknown; problems: FieldError[] } {
    const { data: answer, issues } = checkedAnswerOf(form, withoutRowIds(data));
    const widgetErrors = widgetErrorsOf(statuses);
    const problems = issues
      .map(({ path, message }) => ({ key: keyOf(path), path, message: translate(message) }))
      .filter(({ key }) => !widgetErrors.some((error) => error.key === key));
    return { answer, problems: [...widgetErrors, ...problems] };
  }

  function serverErrorsOf(error: unknown): FieldError[] {
    const issues = error instanceof ApiError ? error.issues : [];
    return issues.map(({ path, message }) => ({ key: path, message: translate(message) }));
  }

  function show(keys: string[], inSteps = steps): void {
    const [key] = keys.toSorted((one, other) => indexOf(one, inSteps) - indexOf(other, inSteps));
    if (key === undefined) return;
    setStepIndex(indexOf(key, inSteps));
    setFocus({ key });
  }

  function goTo(target: WizardStep): void {
    if (step && target.index > step.index && !options.disabled) {
      setCheckedUpTo(Math.max(checkedUpTo, step.index));
      const problems = check(filled).problems.filter(({ key }) => indexOf(key) === step.index);
      show(keysOf(problems));
      if (problems.length > 0) return;
    }
    setStepIndex(target.index);
    setFocus({});
  }

  async function submit(choice?: DecisionChoice): Promise<void> {
    if (isSending.current) return;
    const wasSent = await attempt(choice);
    setPendingValue(wasSent ? undefined : choice?.value);
  }

  async function attempt(choice?: DecisionChoice): Promise<boolean> {
    const data = decisions && choice ? withValue(filled, [decisions.field], choice.value) : filled;
    if (data !== filled) onChange(data, filled);
    setHoldReason(undefined);
    setFailure(null);
    setCheckedUpTo(Number.POSITIVE_INFINITY);
    setUndone([]);

    const nextHiddenPaths = unrenderedFields(form, withoutRowIds(data));
    const nextHidden = nextHiddenPaths.map(keyOf);
    const isShown = (key: string): boolean => !nextHidden.some((outer) => isWithin(key, outer));
    const inSteps = stepsFor(nextHidden);
    const revealed = [...hidden].filter(isShown);
    const dropped = nextHiddenPaths.filter(
      (path) =>
        ![...hidden].some((outer) => isWithin(keyOf(path), outer) && !undone.includes(outer)) &&
        holdsInput(form, withoutRowIds(filled), path),
    );
    const titlesOf = (paths: Path[]): string =>
      format.list([...new Set(paths.map((path) => titleAt(form, path)))]);
    const decision = choice?.label ?? '';
    const warnings: string[] = [];
    if (dropped.length > 0) {
      const fields = titlesOf(dropped);
      warnings.push(t('“{decision}” leaves out what you entered under “{fields}”.', { decision, fields }));
    }
    if (revealed.length > 0)
      warnings.push(t('Check what has appeared, then choose “{decision}” again.', { decision }));
    else if (dropped.length > 0)
      warnings.push(t('Nothing was sent. Choose “{decision}” again if you mean it.', { decision }));
    if (choice && warnings.length > 0) setHoldReason(warnings.join(' '));
    const { answer, problems } = check(data);
    if (problems.length > 0 || warnings.length > 0) {
      show(problems.length > 0 ? keysOf(problems) : revealed, inSteps);
      return false;
    }

    isSending.current = true;
    setSending({ choice });
    try {
      const unseen = (await takeUnseen?.())?.filter((path) => isShown(keyOf(path))) ?? [];
      if (unseen.length > 0) {
        const fields = titlesOf(unseen.map(outsideRows));
        setHoldReason(
          t('Nothing was sent, because a colleague has changed {fields}. Check it, then try again.', {
            fields,
          }),
        );
        show(unseen.map(keyOf), inSteps);
        return false;
      }
      const reason = await options.beforeSubmit?.();
      if (reason) setHoldReason(reason);
      else await onSubmit(answer);
      return !reason;
    } catch (error) {
      setFailure(error as Error);
      show(keysOf(serverErrorsOf(error)), inSteps);
      return false;
    } finally {
      isSending.current = false;
      setSending(undefined);
    }
  }

  function dropPending(): void {
    setPendingValue(undefined);
    setHoldReason(undefined);
    setFailure(null);
    setCheckedUpTo(-1);
    if (!decisions) return;
    const data = withValue(filled, [decisions.field], presetAt(form, [decisions.field]));
    onChange(data, filled);
    setUndone(
      unrenderedFields(form, withoutRowIds(data))
        .map(keyOf)
        .filter((key) => !hidden.has(key)),
    );
  }

  const isChecked = ({ key }: FieldError): boolean =>
    checkedUpTo === Number.POSITIVE_INFINITY || (key !== decisions?.field && indexOf(key) <= checkedUpTo);
  const problems = [
    ...widgetErrorsOf(statuses.filter(({ showAtOnce }) => showAtOnce)),
    ...(checkedUpTo < 0 ? [] : check(filled).problems.filter(isChecked)),
    ...serverErrorsOf(failure),
  ];
  return {
    steps,
    step,
    problems,
    holdReason,
    failure: serverErrorsOf(failure).length > 0 ? null : failure,
    sending,
    pending: decisions?.choices.find(({ value }) => value === pendingValue),
    dropPending,
    focus,
    goTo,
    submit,
    forgetFailure: () => setFailure(null),
  };
}

/** A column's title does not say which list it is in. */
function outsideRows(path: Path): Path {
  const row = path.findIndex((key) => typeof key === 'number');
  return row < 0 ? path : path.slice(0, row);
}
