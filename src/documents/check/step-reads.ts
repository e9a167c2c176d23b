import type { Steps } from '../../core/async.ts';
import { groupBy } from '../../core/collections.ts';
import { attempt } from '../../forms/json.ts';
import type { Findings } from '../../forms/shapes/findings.ts';
import { shapeOfAnswer } from '../../forms/shapes/schema-shape.ts';
import { cut } from '../../forms/shapes/wording.ts';
import type { DataPath } from '../../yaml/problems.ts';
import { type DocumentScope, hasResult } from '../document-scope.ts';
import type { LinkedStep } from '../step-links.ts';
import { answersTo, needsDecision } from '../step-results.ts';
import { stepTypesByName } from '../steps/step-types.ts';
import { templateOf } from '../templates.ts';
import { isTooDense, templatesOf } from './expressions.ts';

/** A use of `steps.<id>`, with the keys that follow. */
interface StepRead {
  id: string | undefined;
  keys: string[];
  reader: LinkedStep;
  path: DataPath;
}

/** By the id of the step that is read. */
type StepReads = ReadonlyMap<string | undefined, StepRead[]>;

const maxFieldsTried = 50;

export function* stepReadsOf(steps: readonly LinkedStep[]): Steps<StepReads> {
  const reads: StepRead[] = [];
  for (const reader of steps)
    for (const { text, path } of templatesOf({ ...reader, type: stepTypesByName.get(reader.fields.type) })) {
      if (!text.includes('steps') || isTooDense(text)) continue;
      for (const {
        root,
        path: [id, ...keys],
      } of attempt(() => templateOf(text).references) ?? [])
        if (root === 'steps') reads.push({ id, keys, reader, path });
      yield;
    }
  return groupBy(reads, ({ id }) => id);
}

/** Finds the reads of a step that cannot have left a result. */
export function* checkEarlierSteps(reads: StepReads, scope: DocumentScope, findings: Findings): Steps<void> {
  for (const [id = '', ofStep] of reads) {
    const source = scope.stepNamed(id);
    if (!source || !stepTypesByName.has(source.fields.type)) continue;
    const step = `reads the step "${cut(id)}"`;
    for (const { reader, path } of ofStep) {
      if (!hasResult(source))
        findings.refuse(path, `${step}, but a ${source.fields.type} step gives no result. Read another step`);
      else if (scope.resultAt(reader, source)) continue;
      else if (reader === source)
        findings.refuse(path, `${step}, which is this step, and has no result yet. Read an earlier step`);
      else
        findings.refuse(
          path,
          `${step}, which cannot have run before this one. Read an earlier step, or change their order`,
        );
    }
    yield;
  }
}

/** Warns of a task that looks like an approval, but whose form decides nothing and whose answer is not read. */
export function checkUndecided(
  task: LinkedStep,
  scope: DocumentScope,
  reads: StepReads,
  findings: Findings,
): void {
  const { id, fields, path } = task;
  const form = scope.formOf(fields);
  if (!form || fields.onRejection !== undefined || 'ui:decision' in form.uiSchema) return;
  if (answersTo(form)?.includes('approved') !== false) return;
  const answer = shapeOfAnswer(form);
  const deciding = answer.names.slice(0, maxFieldsTried).find((name) => {
    const { types, choices = [], label = '' } = answer.field?.(name) ?? answer;
    const isYesOrNo = String(types) === 'boolean' || choices.length === 2;
    return (
      (isYesOrNo && /^(is.?)?approv/i.test(name + label)) ||
      choices.some((each) => typeof each === 'string' && /^(reject|declin|den[yi])/i.test(each))
    );
  });
  const isRead = reads
    .get(id)
    ?.some(({ keys: [part = 'payload', key = deciding] }) =>
      part !== 'payload'
        ? part === 'outcome' || part === 'votes'
        : deciding === undefined || key === deciding,
    );
  const asksForApproval = [id, fields.label, fields.title].some(
    (text) => typeof text === 'string' && /^approv(e|al)\b/i.test(text),
  );
  if (isRead || (deciding === undefined && !asksForApproval)) return;
  const advice =
    deciding === undefined
      ? needsDecision
      : `Mark "${cut(deciding)}" as the decision, and say what follows a rejection. In YAML, mark it with "ui:decision"`;
  findings.warn(
    [...path, fields.form ? 'form' : 'taskType'],
    `has no field that decides, so the request goes on whatever is answered. ${advice}`,
  );
}

/** Refuses a reply that could never have a signal to answer. */
export function checkReply(step: LinkedStep, scope: DocumentScope, findings: Findings): void {
  const { to } = step.fields;
  if (typeof to !== 'string') return;
  const wait = scope.stepNamed(to);
  if (wait?.fields.type !== 'wait') findings.refuse([...step.path, 'to'], 'must be the id of a wait step');
  else if (!scope.resultAt(step, wait))
    findings.refuse([...step.path, 'to'], 'must be a wait step that comes before this one');
}
