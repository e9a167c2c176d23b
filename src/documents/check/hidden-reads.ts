import { stagesIn } from '../../approvals/policy.ts';
import type { Steps } from '../../core/async.ts';
import type { Reference } from '../../expressions/interpreter.ts';
import { parseTemplate } from '../../expressions/template.ts';
import { hidesPath, treeOf } from '../../forms/field-tree.ts';
import { attempt, entriesOf, getOwn, isObject, listOf } from '../../forms/json.ts';
import type { Finding } from '../../forms/shapes/findings.ts';
import { cut } from '../../forms/shapes/wording.ts';
import type { DataPath, Problem } from '../../yaml/problems.ts';
import { expressionRoots } from '../document-run.ts';
import type { StepNode } from '../graph.ts';
import type { Fields } from '../steps/step-type.ts';
import { isTooDense } from './expressions.ts';

/** A text whose expressions read the request as `root`, which is `input` by default. */
interface Written {
  path: DataPath;
  text: unknown;
  root?: string;
}

const guards = {
  'ui:visibleTo': 'which only some roles may see. Others would see it here',
  'ui:sensitive': 'which must be encrypted. Here it would not be',
};

/** Titles and attributes reach lists, searches and mail, where nothing guards a field of the request's form. */
export function* checkHiddenReads(document: Fields, steps: readonly StepNode[]): Steps<Problem[]> {
  const { runTitle, attributes } = document;
  const ui = uiOf(document);
  if (!isObject(ui)) return [];
  const guarded = Object.entries(guards).map(([key, why]) => ({
    fields: treeOf(ui, (own) => (own[key] ? true : undefined)),
    why,
  }));
  const texts: Written[] = [
    { path: ['runTitle'], text: runTitle },
    ...entriesOf(attributes).map(([name, text]) => ({ path: ['attributes', name], text })),
    ...steps.map(({ path, fields }) => ({ path: [...path, 'title'], text: fields.title })),
    ...steps.flatMap((step) => stageTexts(step, 'title')),
  ];
  const problems: Problem[] = [];
  for (const { path, text, root = 'input' } of texts) {
    if (typeof text !== 'string') continue;
    const references = referencesIn(text, root);
    for (const { fields, why } of guarded) {
      const read = references.find((each) => each.root === root && hidesPath(fields, each.path));
      if (read)
        problems.push({
          path,
          message: `reads ${root}.${cut(read.path.join('.'))}, ${why}, so use another field`,
        });
    }
    yield;
  }
  return problems;
}

/** A requester who does not see a field cannot fill it in, so a condition on it may skip the stage that was meant for them. */
export function* checkHiddenConditions(document: Fields, steps: readonly StepNode[]): Steps<Finding[]> {
  const ui = uiOf(document);
  if (!isObject(ui)) return [];
  const starters = listOf(getOwn(document.startableBy, 'roles'));
  const required = listOf(getOwn(getOwn(document.inputForm, 'jsonSchema') ?? document.input, 'required'));
  const hidden = treeOf(ui, (own) => {
    const allowed = new Set(listOf(own['ui:visibleTo']));
    const isSeenByAll = starters.length > 0 && starters.every((role) => allowed.has(role));
    return own['ui:visibleTo'] && !isSeenByAll ? true : undefined;
  });
  const conditions = steps.flatMap((step): Written[] => [
    ...stageTexts(step, 'when'),
    ...listOf(step.fields.cases).map((each, index) => ({
      path: [...step.path, 'cases', index, 'when'],
      text: getOwn(each, 'when'),
    })),
  ]);
  const findings: Finding[] = [];
  for (const { path, text, root = 'input' } of conditions) {
    if (typeof text !== 'string') continue;
    const read = referencesIn(text, root).find((each) => each.root === root && hidesPath(hidden, each.path));
    if (read)
      findings.push({
        path,
        message: `reads ${root}.${cut(read.path.join('.'))}, which only some roles may see. Other requesters cannot fill it in, so show it to everyone`,
        // A field that may be left empty anyway can be meant for a few requesters.
        isCertain: required.includes(read.path[0]),
      });
    yield;
  }
  return findings;
}

function uiOf({ inputForm }: Fields): unknown {
  return getOwn(inputForm, 'jsonSchema') === undefined ? inputForm : getOwn(inputForm, 'uiSchema');
}

/** One setting of each stage of an approval that is given the whole request. */
function stageTexts({ path, fields }: StepNode, name: string): Written[] {
  if (typeof fields.contextData !== 'string' || !/^\$\{\s*input\s*\}$/.test(fields.contextData)) return [];
  return stagesIn(fields.stages).map((stage) => ({
    path: [...path, ...stage.path, name],
    text: stage.fields[name],
    root: 'contextData',
  }));
}

function referencesIn(text: string, root: string): readonly Reference[] {
  if (isTooDense(text)) return [];
  return attempt(() => parseTemplate(text, [...expressionRoots, root]).references) ?? [];
}
