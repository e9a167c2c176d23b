import { type FieldIssue, formatPath } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { Field } from '../field.ts';
import { isEmptyTree, treeOf } from '../field-tree.ts';
import type { Form, Path, Report } from '../form.ts';
import { checkReason } from '../reason.ts';
import { rewriteSchema } from '../schema/rewrite.ts';
import { StepBudget, StepBudgetExceeded } from '../schema/step-budget.ts';
import { referenceIndexOf } from '../schema/traversal.ts';
import { sourceKeys } from '../templates.ts';
import { checkKeywords, checkReferences } from './json-schema.ts';
import { checkUiLimits, checkVocabulary } from './mistakes.ts';
import { checkDecision, checkUi } from './ui-schema.ts';
import { checkDefaults, checkTemplates, checkWithheld } from './values.ts';

/** Well below an answer's budget, since presenting the form walks the same fields with no budget. */
const maxSteps = 300_000;

/** For `inSlices`, whose module needs Node.js. */
type Steps<Result> = Generator<void, Result, void>;

interface CheckOptions {
  canEncrypt: boolean;
  /** The look-ups that the form may name. Left out, it may name any. */
  lookups?: readonly string[];
  /** For a form that was accepted before mistakes were checked for. */
  allowsMistakes?: boolean;
}

/** Returns a form's issues. Only a form that passes may be presented or answered. Not for the browser. */
export function checkForm(form: Form, options: CheckOptions): FieldIssue[] {
  const steps = checkFormInSteps(form, options);
  for (let step = steps.next(); ; step = steps.next()) if (step.done) return step.value;
}

export function checkFormInSteps(form: Form, options: CheckOptions): Steps<FieldIssue[]> {
  return collectReports(function* (report, issues) {
    checkSize(form, report);
    if (issues.length > 0) return;
    const budget = new StepBudget(maxSteps);
    yield checkKeywords(form.jsonSchema, within('jsonSchema', report));
    yield checkReferences(form.jsonSchema, within('jsonSchema', report));
    const root = Field.of(form, budget);
    yield checkUi(root, options, within('uiSchema', report));
    yield checkDecision(form, root, within('uiSchema', report));
    yield checkReason(form, root, within('uiSchema', report));
    yield checkTemplates(form, budget, report);
    if (issues.length === 0) {
      yield checkRewritingCost(form, budget);
      yield checkDefaults(form, budget, report);
      yield checkWithheld(form, budget, report);
    }
    if (!options.allowsMistakes) yield* checkMistakes(form, report);
  });
}

/**
 * Returns a form's mistakes: things that look like a rule and have no effect. A stored form may have these, and works
 * as if they were not there.
 */
export function mistakesIn(form: Form): Steps<FieldIssue[]> {
  return collectReports((report) => checkMistakes(form, report));
}

function* checkMistakes(form: Form, report: Report): Steps<void> {
  yield checkVocabulary(form.jsonSchema, within('jsonSchema', report));
  checkUiLimits(form, new StepBudget(maxSteps), within('uiSchema', report));
}

const maxIssues = 200;
const tooComplex = 'The form is too complex: too many schemas apply to its fields';

/** Stops a check that has found as many issues as will be listed. */
class IssueLimitReached extends Error {}

/** Runs a check, and returns what it reported. */
function* collectReports(
  check: (report: Report, issues: readonly FieldIssue[]) => Steps<void>,
): Steps<FieldIssue[]> {
  const issues: FieldIssue[] = [];
  try {
    yield* check((path, message) => {
      if (issues.push({ path: formatPath(path), message }) === maxIssues) throw new IssueLimitReached();
    }, issues);
  } catch (error) {
    if (error instanceof StepBudgetExceeded) issues.push({ path: '', message: tooComplex });
    else if (!(error instanceof IssueLimitReached)) throw error;
  }
  return issues;
}

function within(part: keyof Form, report: Report): Report {
  return (path, message) => report([part, ...path], message);
}

/** Hiding and generating copy a shared definition for each field that differs, which could multiply a form's size. */
function checkRewritingCost({ jsonSchema, uiSchema }: Form, budget: StepBudget): void {
  const edited = treeOf(uiSchema, (ui) => ['ui:visibleTo', ...sourceKeys].find((key) => key in ui));
  if (isEmptyTree(edited)) return;
  const shared = new Set(referenceIndexOf(jsonSchema).references.values());
  rewriteSchema(jsonSchema, edited, (schema, _position, descend) => {
    if (shared.has(schema)) budget.spend(JSON.stringify(schema).length / 8);
    return descend(schema);
  });
}

const maxLength = limits.maxPayloadBytes / 2;
const maxValues = 50_000;
const maxKeyLength = limits.maxIdLength;

/** Runs first, since every other check assumes that the form is JSON of a modest size. */
function checkSize(form: Form, report: Report): void {
  let [length, values] = [0, 0];
  let stopped = false;
  const stop = (path: Path, message: string): void => {
    stopped = true;
    report(path, message);
  };

  function visit(value: unknown, path: Path): void {
    const key = String(path.at(-1));
    length += key.length + (typeof value === 'string' ? value.length : 1);
    if (length > maxLength) stop([], `The form is longer than ${maxLength} characters`);
    else if (++values > maxValues) stop([], `The form holds more than ${maxValues} values`);
    else if (path.length > limits.maxPayloadDepth)
      stop(path, `is nested more than ${limits.maxPayloadDepth} levels deep`);
    else if (key.length > maxKeyLength)
      report(path.slice(0, -1), `has a key of more than ${maxKeyLength} characters`);
    else if (key === '__proto__') report(path, 'is a name that JavaScript reserves');
    else if (Array.isArray(value) || isPlain(value)) {
      for (const [name, part] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
        if (!stopped) visit(part, [...path, name]);
      }
    } else if (!isScalar(value, path)) report(path, 'must be JSON');
  }

  for (const part of ['jsonSchema', 'uiSchema', 'defaultValues'] as const) {
    if (!isPlain(form[part])) report([part], 'must hold settings, each with a name and a value');
    else if (!stopped) visit(form[part], [part]);
  }
}

function isPlain(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function isScalar(value: unknown, path: Path): boolean {
  if (value instanceof Date || typeof value === 'bigint') return path[0] === 'defaultValues';
  if (value === undefined) return typeof path.at(-1) === 'string';
  return value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);
}
