import { getOwn, isObject } from '../../../../forms/json.ts';
import { createSource, type Source } from '../../source.ts';
import { applyEdits } from '../edits/apply.ts';

/**
 * The request's form as a whole form. A document may have it in two parts, `input` and a uiSchema. They are joined at
 * the first edit, since `input` allows fewer keywords than a form does.
 */
export function requestFormOf(root: Source): Source {
  const [input, form] = [root.at('input'), root.at('inputForm')];
  if (input.value === undefined || getOwn(form.value, 'jsonSchema') !== undefined) return form;
  const issues = [
    ...input.issues.map((issue) => ({ ...issue, path: ['inputForm', 'jsonSchema', ...issue.path.slice(1)] })),
    ...form.issues.map((issue) => ({ ...issue, path: ['inputForm', 'uiSchema', ...issue.path.slice(1)] })),
  ];
  let isJoined = false;
  function join(): void {
    isJoined = true;
    const hasUiSchema = isObject(form.value);
    if (hasUiSchema) form.rename('uiSchema');
    input.moveTo(form, 'jsonSchema');
    if (hasUiSchema) root.at('uiSchema').moveTo(form, 'uiSchema');
  }
  return createSource(
    { jsonSchema: input.value, uiSchema: form.value },
    issues,
    {
      edit(edit) {
        if (!isJoined) join();
        applyEdits(root, [edit]);
      },
      showInText: ([, part, ...rest]) => (part === 'uiSchema' ? form : input).at(...rest).showInText(),
    },
    form.path,
  );
}
