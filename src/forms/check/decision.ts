import { choicesOf, decisionOf, takesBoolean } from '../decision.ts';
import type { Field } from '../field.ts';
import type { Form } from '../form.ts';
import { entriesOf, own } from '../json.ts';
import type { Report } from './report.ts';

export function checkDecision(form: Form, root: Field, report: Report): void {
  const named = form.uiSchema['ui:decision'];
  const fault = (message: string): void => report(['ui:decision'], message);
  const isWellFormed =
    typeof own(named, 'field') === 'string' &&
    entriesOf(named).every(([key]) => key === 'field' || key === 'approve');
  if (named !== undefined && typeof named !== 'string' && !isWellFormed) {
    fault('must be the name of a field, or { field, approve }');
    return;
  }
  const decision = decisionOf(form);
  if (!decision) return;
  const { field: name, approve } = decision;
  if (!root.names.has(name)) {
    fault(`"${name}" is no top-level field`);
    return;
  }
  const field = root.child(name);
  const choices = takesBoolean(field) ? [true, false] : choicesOf(field);
  if (choices.length === 0 || choices.some((choice) => typeof choice === 'object' && choice !== null)) {
    fault(`"${name}" must be a boolean, or list its values with enum or oneOf`);
  } else if (own(named, 'approve') === null || (approve !== undefined && !choices.includes(approve))) {
    fault(`"approve" must be one of the values of "${name}"`);
  }
  // An outcome shows in lists, history and notifications, and everyone who answers must be able to give one.
  if (field.ui['ui:visibleTo'])
    report([name, 'ui:visibleTo'], 'cannot limit the field that holds the decision');
  if (field.ui['ui:sensitive'])
    report([name, 'ui:sensitive'], 'cannot mark the field that holds the decision');
  if (root.ui['ui:sensitive']) report(['ui:sensitive'], 'cannot mark a whole form that holds a decision');
}
