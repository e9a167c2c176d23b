import type { Form } from '../../../forms/form.ts';
import { entriesOf, isObject, listOf } from '../../../forms/json.ts';
import type { Translator } from '../../i18n/i18n.tsx';
import { escapeText } from '../pickers/syntax.ts';
import { ruleFor } from './model/conditions.ts';
import { isKeyTaken } from './model/edits.ts';
import { keyFor } from './model/keys.ts';
import { editList, type Outline } from './model/outline.ts';

/** A form with Approve and Reject, and a reason that is required on rejection and that the requester is told. */
function approvalForm(
  t: Translator,
  { decision = 'approved', reason = 'reason' } = {},
): Pick<Form, 'jsonSchema' | 'uiSchema'> {
  const onRejection = ruleFor({
    field: [reason],
    isList: false,
    join: 'and',
    tests: [{ field: [decision], operator: 'value', value: false }],
  });
  return {
    jsonSchema: {
      type: 'object',
      properties: {
        [reason]: {
          type: 'string',
          title: escapeText(t('Reason')),
          description: escapeText(t('Needed if you reject. The requester and other approvers can read it.')),
        },
        [decision]: { type: 'boolean', title: escapeText(t('Approved')) },
      },
      required: [decision],
      allOf: [onRejection?.rule],
    },
    uiSchema: {
      [reason]: { 'ui:widget': 'textarea', 'ui:reason': true },
      ...(decision !== 'approved' && { 'ui:decision': decision }),
    },
  };
}

/** Adds the fields of `approvalForm` to a form that has no decision. Returns the decision's key. */
export function makeApproval(outline: Outline, t: Translator): string {
  const { schema, ui, fields } = outline.root;
  const isTaken = (key: string): boolean => isKeyTaken(outline, key);
  const decision = isTaken('approved') ? keyFor('decision', isTaken) : 'approved';
  // One that an earlier decision left behind is used again. Any other was not written for the requester to read.
  const kept = fields.find(({ ui }) => ui.at('ui:reason').value === true);
  const { jsonSchema, uiSchema } = approvalForm(t, {
    decision,
    reason: kept?.key ?? keyFor('reason', isTaken),
  });
  if (!isObject(schema.value)) schema.set({ type: 'object' });
  for (const [key, field] of entriesOf(jsonSchema.properties))
    if (key !== kept?.key) schema.at('properties', key).set(field);
  for (const [key, setting] of entriesOf(uiSchema)) if (key !== kept?.key) ui.at(key).set(setting);
  const required = schema.at('required');
  if (!listOf(required.value).includes(decision)) editList(required, [], [decision]);
  editList(schema.at('allOf'), [], listOf(jsonSchema.allOf));
  return decision;
}
