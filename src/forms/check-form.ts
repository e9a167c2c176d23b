import { type FieldIssue, formatPath } from '../core/errors.ts';
import { checkDecision } from './check/decision.ts';
import { checkDefaults } from './check/defaults.ts';
import { checkKeywords } from './check/keywords.ts';
import { checkReferences } from './check/references.ts';
import type { Report } from './check/report.ts';
import { checkSize } from './check/size.ts';
import { checkTemplates } from './check/templates.ts';
import { checkUi } from './check/ui.ts';
import { checkWithheld } from './check/withheld.ts';
import { Field } from './field.ts';
import type { Form } from './form.ts';
import { indexOf } from './schema/references.ts';
import { rewriteSchema } from './schema/rewrite.ts';
import { TooMuchWork, Work } from './schema/work.ts';
import { sourceKeys } from './templates.ts';
import { isEmpty, treeOf } from './tree.ts';

const maxIssues = 200;
/** Well below what an answer may take, since presenting the form walks the same fields without a meter. */
const maxSteps = 300_000;

/** The faults of a form, or none. Only a form without any may be presented or answered. Not for the browser. */
export function checkForm(form: Form, abilities: { canEncrypt: boolean }): FieldIssue[] {
  const issues: FieldIssue[] = [];
  const report: Report = (path, message) => {
    if (issues.length < maxIssues) issues.push({ path: formatPath(path), message });
  };
  const within =
    (part: keyof Form): Report =>
    (path, message) =>
      report([part, ...path], message);

  checkSize(form, report);
  if (issues.length > 0) return issues;
  checkKeywords(form.jsonSchema, within('jsonSchema'));
  checkReferences(form.jsonSchema, within('jsonSchema'));
  try {
    const work = new Work(maxSteps);
    const root = Field.of(form, work);
    checkUi(root, abilities, within('uiSchema'));
    checkDecision(form, root, within('uiSchema'));
    checkTemplates(form, work, report);
    if (issues.length > 0) return issues;
    rehearseRewriting(form, work);
    checkDefaults(form, work, report);
    checkWithheld(form, work, report);
  } catch (error) {
    if (!(error instanceof TooMuchWork)) throw error;
    report([], 'The form is too complex: too many schemas apply to its fields');
  }
  return issues;
}

/** Hiding and generating copy a shared definition for each field that differs, which could multiply a form's size. */
function rehearseRewriting({ jsonSchema, uiSchema }: Form, work: Work): void {
  const edited = treeOf(uiSchema, (ui) => ['ui:visibleTo', ...sourceKeys].find((key) => key in ui));
  if (isEmpty(edited)) return;
  const shared = new Set(indexOf(jsonSchema).references.values());
  rewriteSchema(jsonSchema, edited, (schema, _place, descend) => {
    if (shared.has(schema)) work.spend(JSON.stringify(schema).length / 8);
    return descend(schema);
  });
}
