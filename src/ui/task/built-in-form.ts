import type { Task, TaskSummary } from '../../client/resources/tasks.ts';
import { getOwn } from '../../forms/json.ts';
import type { Translator } from '../i18n/i18n.tsx';

/** Whether it is the task of a policy's stage that names no task type. */
export function hasBuiltInForm({
  approvalId,
  typeName,
}: Pick<TaskSummary, 'approvalId' | 'typeName'>): boolean {
  return approvalId !== null && typeName === 'Approval';
}

/** A host words its own forms. The built-in one is stored in English, so the screens translate it. */
export function withTranslatedForm<Shown extends Pick<Task, 'approvalId' | 'typeName' | 'form'>>(
  t: Translator,
  task: Shown,
): Shown {
  const { jsonSchema, uiSchema } = task.form;
  const titleOf = (field: string): unknown => getOwn(getOwn(jsonSchema.properties, field), 'title');
  // A host's task type may be named "Approval" too.
  if (!hasBuiltInForm(task) || titleOf('approved') !== 'Approve' || titleOf('reason') !== 'Reason')
    return task;
  const texts = {
    approved: { 'ui:title': t('Approve') },
    reason: {
      ...(uiSchema.reason as object),
      'ui:title': t('Reason'),
      'ui:description': t('Needed if you reject. The requester and other approvers can read it.'),
    },
  };
  return { ...task, form: { ...task.form, uiSchema: { ...uiSchema, ...texts } } };
}
