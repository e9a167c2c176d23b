import { stagesIn } from '../../approvals/policy.ts';
import type { Steps } from '../../core/async.ts';
import { parseTemplate } from '../../expressions/template.ts';
import { hidesPath, treeOf } from '../../forms/field-tree.ts';
import { attempt, entriesOf, getOwn, isObject } from '../../forms/json.ts';
import { cut } from '../../forms/shapes/wording.ts';
import type { DataPath, Problem } from '../../yaml/problems.ts';
import { expressionRoots } from '../document-run.ts';
import type { StepNode } from '../graph.ts';
import type { Fields } from '../steps/step-type.ts';
import { isTooDense } from './expressions.ts';

const guards = {
  'ui:visibleTo': 'which only some roles may see. Others would see it here',
  'ui:sensitive': 'which must be encrypted. Here it would not be',
};

/** Titles and attributes reach lists, searches and mail, where nothing guards a field of the request's form. */
export function* checkHiddenReads(document: Fields, steps: readonly StepNode[]): Steps<Problem[]> {
  const { inputForm, runTitle, attributes } = document;
  const ui = getOwn(inputForm, 'jsonSchema') === undefined ? inputForm : getOwn(inputForm, 'uiSchema');
  if (!isObject(ui)) return [];
  const guarded = Object.entries(guards).map(([key, why]) => ({
    fields: treeOf(ui, (own) => (own[key] ? true : undefined)),
    why,
  }));
  const texts: { path: DataPath; text: unknown; root?: string }[] = [
    { path: ['runTitle'], text: runTitle },
    ...entriesOf(attributes).map(([name, text]) => ({ path: ['attributes', name], text })),
    ...steps.map(({ path, fields }) => ({ path: [...path, 'title'], text: fields.title })),
    ...steps
      .filter(({ fields }) =>
        /^\$\{\s*input\s*\}$/.test(typeof fields.contextData === 'string' ? fields.contextData : ''),
      )
      .flatMap(({ path, fields }) =>
        stagesIn(fields.stages).map((stage) => ({
          path: [...path, ...stage.path, 'title'],
          text: stage.fields.title,
          root: 'contextData',
        })),
      ),
  ];
  const problems: Problem[] = [];
  for (const { path, text, root = 'input' } of texts) {
    if (typeof text !== 'string' || isTooDense(text)) continue;
    const references = attempt(() => parseTemplate(text, [...expressionRoots, root]).references) ?? [];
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
