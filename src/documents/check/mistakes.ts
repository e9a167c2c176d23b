import { numberMistakes } from '../../approvals/numbers.ts';
import { stagesIn } from '../../approvals/policy.ts';
import { checkDirectoryUse } from '../../approvals/references.ts';
import { checkSomeStageApplies, checkStageValues } from '../../approvals/stage-mistakes.ts';
import type { Steps } from '../../core/async.ts';
import { optionalKey } from '../../core/json-schema.ts';
import { isTemplate } from '../../expressions/template.ts';
import { decisionOf } from '../../forms/decision.ts';
import { attempt, getOwn, isObject, listOf, objectOf } from '../../forms/json.ts';
import { checkContradictions } from '../../forms/shapes/contradictions.ts';
import { checkTemplate } from '../../forms/shapes/expression-mistakes.ts';
import { checkSeenBy } from '../../forms/shapes/field-mistakes.ts';
import type { Reading } from '../../forms/shapes/findings.ts';
import { Findings, type Place } from '../../forms/shapes/findings.ts';
import { checkFit, checkTemplatesIn } from '../../forms/shapes/fit.ts';
import { checkFormRules, checkFormTemplates } from '../../forms/shapes/form-mistakes.ts';
import { shapeOfSchema } from '../../forms/shapes/schema-shape.ts';
import { record, type Shape } from '../../forms/shapes/shape.ts';
import { cut } from '../../forms/shapes/wording.ts';
import { namesAnyone } from '../../tasks/workflow/written.ts';
import { checkAssignees, checkTaskValues, checkTimeValue } from '../../tasks/workflow/written-mistakes.ts';
import { DocumentScope, type KnownDefinitions } from '../document-scope.ts';
import type { LinkedStep } from '../step-links.ts';
import { answersTo, needsDecision } from '../step-results.ts';
import { checkClockDeadline } from '../steps/fields.ts';
import type { Fields } from '../steps/step-type.ts';
import { limitComparer } from './field-limits.ts';
import { checkChosenApprover, checkOwnDecision, checkThreshold } from './requester-influence.ts';
import { checkSharedEnd } from './shared-ends.ts';
import { checkEarlierSteps, checkReply, checkUndecided, stepReadsOf } from './step-reads.ts';

// The mistakes of a document that its format allows: values that are not there or do not fit, and work for no one.

/** What a document refers to. What is left out is not checked. */
export interface Surroundings extends KnownDefinitions {
  taskTypes?: readonly { taskType: string; form?: object; hasAssignee?: boolean }[];
  policies?: readonly { name: string; stages: unknown }[];
  hasDirectory?: boolean;
  isSystem?: boolean;
}

interface StepCheck {
  step: LinkedStep;
  scope: DocumentScope;
  known: Surroundings;
  reading: Reading;
  /** Whether people fill in the input. */
  hasForm: boolean;
}

const maxTested = 500;

/** Takes a document of any shape, and passes over the parts that are malformed. */
export function* findMistakes(document: Fields, known: Surroundings): Steps<Findings> {
  const findings = new Findings();
  const scope = new DocumentScope(document, known);
  yield checkStart(document, scope, findings);
  const reads = yield* stepReadsOf(scope.order.steps);
  yield* checkEarlierSteps(reads, scope, findings);
  // What the decisions so far have asked about. They are taken in the order in which they are written.
  const tested = new Set<string>();
  for (const step of scope.order.steps) {
    findings.nextTurn();
    const { fields, path } = step;
    const reading = { findings, scope: scope.at(step), tested };
    const check = { step, scope, known, reading, hasForm: document.inputForm !== undefined };
    for (const name of ['state', 'title', 'description', 'message'])
      checkTemplatesIn(fields[name], [...path, name], 'text', reading);
    for (const name of ['result', 'payload', 'contextData'])
      checkTemplatesIn(fields[name], [...path, name], 'value', reading);
    for (const name of ['duration', 'until', 'timeout'])
      checkTimeValue(fields[name], [...path, name], checkClockDeadline, reading);
    for (const name of ['headers', 'key'])
      for (const use of ['text', 'needed'] as const)
        checkTemplatesIn(fields[name], [...path, name], use, reading);
    if (fields.type === 'decision') checkCases(check, tested);
    if (fields.type === 'call' || fields.type === 'dispatch') checkPayload(check, document);
    if (fields.type === 'task') {
      yield* checkTask(check);
      checkUndecided(step, scope, reads, findings);
    }
    if (fields.type === 'reply') checkReply(step, scope, findings);
    if (fields.type === 'approval') yield* checkApproval(check);
    if (!reads.has(step.id)) checkSharedEnd(step, findings);
    yield;
  }
  return findings;
}

function checkStart(document: Fields, { input, inputForm }: DocumentScope, findings: Findings): void {
  const isWhole = getOwn(document.inputForm, 'jsonSchema') !== undefined;
  const placeOf = ([part = '', ...rest]: Place): Place =>
    isWhole ? ['inputForm', part, ...rest] : [part === 'jsonSchema' ? 'input' : 'inputForm', ...rest];
  if (inputForm) checkFormRules(inputForm, placeOf, findings);
  findings.nextTurn();
  const reading = { findings, scope: record([['input', input]]), tested: new Set<string>() };
  for (const name of ['runTitle', 'attributes']) checkTemplatesIn(document[name], [name], 'text', reading);
  for (const list of ['roles', 'users'] as const)
    for (const [index, name] of listOf(getOwn(document.startableBy, list)).entries())
      findings.mention(list, name, ['startableBy', list, index]);
  const starters = Object.values(objectOf(document.startableBy));
  if (starters.length > 0 && starters.every((names) => Array.isArray(names) && names.length === 0))
    findings.warn(['startableBy'], 'names no one, so no one could send a request. Choose who may');
}

function checkCases({ step, reading }: StepCheck, tested: Set<string>): void {
  for (const [index, each] of listOf(step.fields.cases).entries()) {
    const { when } = objectOf(each);
    if (typeof when !== 'string' || !reading.findings.spend(when.length / 4)) continue;
    const path = [...step.path, 'cases', index, 'when'];
    for (const origin of checkTemplate(when, path, 'condition', reading))
      if (tested.size < maxTested) tested.add(origin);
    checkContradictions(when, path, reading.findings);
    // In an expression that can be read, a comma is between two values.
    for (const { message } of numberMistakes(when.replaceAll(',', ', ')))
      if (message.includes('fraction')) reading.findings.warn(path, message);
  }
}

function checkPayload({ step: { fields, path }, scope, reading }: StepCheck, document: Fields): void {
  const schema = scope.operationOf(fields)?.payload;
  if (isObject(schema) && !(fields.payload === undefined && schema[optionalKey]))
    checkFit(
      fields.payload ?? {},
      wantedOf(fields, shapeOfSchema(schema)),
      [...path, 'payload'],
      `"${fields.target}"`,
      reading,
      limitComparer(document, fields, reading.findings),
    );
}

/** JSON Schema cannot say that a whole payload may be left out, so only required fields count against that. */
function wantedOf({ payload }: Fields, wanted: Shape): Shape {
  return payload == null && !wanted.types.includes('object') ? { ...wanted, types: [] } : wanted;
}

function* checkTask({ step, scope, known, reading }: StepCheck): Steps<void> {
  const { fields, path } = step;
  const { findings } = reading;
  const context = scope.contextAt(step);
  checkTaskValues(fields, path, context, reading);
  checkPeople(fields, path, known, findings);
  if (typeof fields.contextData === 'string')
    checkFit(
      fields.contextData,
      { ...record([]), others: 'any', missing: 'optional' },
      [...path, 'contextData'],
      'a task',
      reading,
    );
  const form = scope.formOf(fields);
  const isDeciding = !!form && answersTo(form)?.includes('approved') === true;
  checkOwnDecision(fields, path, { scope: reading.scope, isDeciding }, findings);
  if (isDeciding) checkChosenApprover(fields, path, reading.scope, findings);
  if (!form) return;
  if (
    typeof fields.quorum === 'number' &&
    fields.quorum > 1 &&
    answersTo(form)?.includes('approved') === false
  )
    findings.refuse([...path, 'quorum'], `counts approvals, but the form cannot approve. ${needsDecision}`);
  yield findings.nextTurn();
  const inForm = { ...reading, scope: record([['contextData', context]]) };
  if (fields.form === undefined) {
    const source = `The form of "${cut(fields.taskType as string)}"`;
    asOneField([...path, 'contextData'], findings, (own) => {
      checkFormTemplates(form, () => [source], { ...inForm, findings: own, isShared: true });
    });
    return;
  }
  const placeOf = (inner: Place): Place => [...path, 'form', ...inner];
  checkFormTemplates(form, placeOf, inForm);
  yield checkFormRules(form, placeOf, findings);
  const deciding = fields.onRejection === undefined ? undefined : attempt(() => decisionOf(form)?.field);
  if (deciding !== undefined && getOwn(getOwn(form.uiSchema, deciding), 'ui:displayIf') !== undefined)
    findings.refuse(
      placeOf(['uiSchema', deciding, 'ui:displayIf']),
      'can hide the field that holds the decision, and an answer without it counts as a rejection. Always show it',
    );
  const { roles, ...others } = objectOf(fields.assignTo);
  const isForRolesAlone = !namesAnyone(others) && fields.escalate === undefined;
  if (isForRolesAlone && Array.isArray(roles) && roles.length > 0 && !roles.some(isTemplate))
    checkSeenBy(roles, form, placeOf([]), findings);
}

function* checkApproval({ step, scope, known, reading, hasForm }: StepCheck): Steps<void> {
  const { fields, path } = step;
  const { findings } = reading;
  const context = scope.contextAt(step);
  const inStage = record([['contextData', context]]);
  checkSomeStageApplies(fields.stages, path, findings);
  for (const stage of stagesIn(fields.stages)) {
    yield findings.nextTurn();
    const at = [...path, ...stage.path];
    checkStageValues(stage.fields, at, context, reading);
    checkOwnDecision(stage.fields, at, { scope: inStage, isDeciding: true }, findings);
    checkChosenApprover(stage.fields, at, inStage, findings);
    if (hasForm) checkThreshold(stage.fields.when, [...at, 'when'], context, findings);
    // The stage's own check finds one that names no one and has no type.
    if (stage.fields.taskType !== undefined || namesAnyone(stage.fields.assignTo))
      checkPeople(stage.fields, at, known, findings);
  }
  const policy = known.policies?.find(({ name }) => name === fields.policy);
  for (const { fields: stage } of stagesIn(policy?.stages)) {
    yield;
    asOneField([...path, 'contextData'], findings, (own) => {
      const source = `The stage "${cut(String(stage.name))}" of the policy`;
      checkStageValues(stage, [source], context, { ...reading, findings: own, isShared: true });
      checkChosenApprover(stage, [source], inStage, own);
    });
  }
}

/** Reports at the step what a stored form or policy would find wrong. Each path of `check` starts with whose it is. */
function asOneField(path: Place, findings: Findings, check: (own: Findings) => void): void {
  const own = new Findings(findings);
  check(own);
  for (const {
    path: [source],
    message,
    isCertain,
  } of own.all)
    findings.add(path, { message: `${source} cannot use this: ${message}`, isCertain });
}

function checkPeople(fields: Fields, path: Place, known: Surroundings, findings: Findings): void {
  const typeHasAssignee = known.taskTypes?.find(({ taskType }) => taskType === fields.taskType)?.hasAssignee;
  // A step with neither a type nor a form is told so first.
  if (fields.taskType !== undefined || fields.form !== undefined || fields.assignTo !== undefined)
    checkAssignees(fields, path, { typeHasAssignee, mayBeReplaced: known.isSystem === true }, findings);
  for (const problem of checkDirectoryUse([fields], known.hasDirectory ?? true))
    findings.refuse([...path, ...problem.path.slice(2)], problem.message);
}
