import { Checkbox, Textarea, TextInput } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { ApiError, hasCode } from '../../../../client/api-error.ts';
import type {
  FormSummary,
  StoredTaskDefinition,
  TaskDefinition,
} from '../../../../client/resources/definitions.ts';
import { FormDialog } from '../../../common/dialogs/form-dialog.tsx';
import { errorMessage } from '../../../common/feedback/notice.tsx';
import { useToast } from '../../../common/feedback/toasts.tsx';
import { PeopleField } from '../../../common/inputs/people-field.tsx';
import { Select } from '../../../common/inputs/select.tsx';
import { useCatalog } from '../../../designer/catalog.ts';
import { RolePicker } from '../../../designer/pickers/role-picker.tsx';
import { humanize } from '../../../i18n/formats.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { readAllPages, useApiMutation } from '../../../live/queries.tsx';
import { useNavigate } from '../../../navigation/route.ts';
import { useLocalizer, useSession } from '../../../session/session.ts';
import { priorityNames } from '../../../task/labels.ts';
import {
  ConflictNotice,
  formLevelError,
  issueAt,
  type Snapshot,
  useConcurrentEdit,
} from '../concurrent-edit.tsx';
import { ownerNames } from '../detail.tsx';
import { type Owner, ownerOf, refersTo, useDefinitionsRoute } from '../route.ts';
import { DefaultRules, type Rules, withoutInherited } from './default-rules.tsx';
import { describeRules } from './describe-rules.ts';

const fieldsWithErrors = [
  'taskType',
  'name',
  'description',
  'form',
  'defaultSla',
  'defaultSlaDays',
  'defaultAssignment.roles',
  'defaultAssignment.users',
  'defaultRules',
  'decideByLink',
];

interface Fields extends Record<'taskType' | 'name' | 'description' | 'sla', string> {
  form: FormChoice;
  defaultPriority: StoredTaskDefinition['defaultPriority'];
  roles: string[];
  users: string[];
  requesterManager: boolean;
  rules: Rules;
  decideByLink: boolean;
}

function snapshotOf(type: StoredTaskDefinition | undefined): Snapshot<Fields> {
  // In the system's definition, "tenant" only means that the tenant's form comes first.
  const formType =
    type && ownerOf(type) === 'system' && type.formType === 'tenant' ? undefined : type?.formType;
  return {
    revision: type?.revision ?? null,
    fields: {
      taskType: type?.taskType ?? '',
      name: type?.name ?? '',
      description: type?.description ?? '',
      form: { form: type?.form ?? '', formType },
      defaultPriority: type?.defaultPriority ?? 'medium',
      sla: type ? slaText(type) : '3 business days',
      roles: type?.defaultAssignment.roles ?? [],
      users: type?.defaultAssignment.users ?? [],
      requesterManager: type?.defaultAssignment.requesterManager ?? false,
      rules: type?.defaultRules ?? {},
      decideByLink: type?.decideByLink ?? false,
    },
  };
}

interface TaskTypeDialogProps {
  type?: StoredTaskDefinition;
  onClose(): void;
}

/** Saves the tenant's own definition: a new one, or one in place of `type`. */
export function TaskTypeDialog({ type, onClose }: TaskTypeDialogProps): ReactNode {
  const navigate = useNavigate();
  const localizer = useLocalizer();
  const { t } = localizer;
  const { has, taskTypes } = useCatalog();
  const { client, me } = useSession();
  const { taskDefinitions } = client;
  const { hrefTo } = useDefinitionsRoute('task-types');
  const toast = useToast();
  const edit = useConcurrentEdit(snapshotOf(type));
  const { fields, change } = edit;
  const labels = {
    taskType: t('Key'),
    name: t('Name'),
    description: t('Description'),
    form: t('Form'),
    defaultPriority: t('Priority'),
    sla: t('Time to answer'),
    roles: t('Roles'),
    users: t('People'),
    requesterManager: t('The requester’s manager'),
    rules: t('Rules'),
    decideByLink: t('It can be answered by a link in its mail'),
  };

  function handleSaveError(error: unknown): Promise<never> {
    if (type) {
      return edit.rebase(error, () =>
        taskDefinitions
          .get(type.taskType)
          .then(snapshotOf, (cause) =>
            hasCode(cause, 'task_definition_not_found') ? undefined : Promise.reject(cause),
          ),
      );
    }
    if (!hasCode(error, 'version_conflict')) throw error;
    const message = t('A task type with this key exists. Open it from the list to change it.');
    throw new ApiError('invalid_task_definition', message, [{ path: 'taskType', message }]);
  }

  const save = useApiMutation(async () => {
    const { form, defaultPriority, sla, roles, users, requesterManager, rules, decideByLink } = fields;
    const taskType = fields.taskType.trim();
    await taskDefinitions
      .put({
        ...form,
        ...readSla(sla),
        taskType,
        name: fields.name.trim(),
        description: fields.description.trim() || null,
        defaultPriority,
        defaultAssignment: { roles, users, requesterManager: requesterManager || undefined },
        defaultRules: withoutInherited(rules, type?.defaultRules ?? {}),
        decideByLink,
        revision: edit.revision,
      })
      .catch(handleSaveError);
    toast({ tone: 'success', text: t('The task type is saved. New tasks will follow it.') });
    onClose();
    navigate(hrefTo({ name: taskType, scope: 'tenant' }));
  });
  const textField = (name: 'taskType' | 'name' | 'description' | 'sla'): object => ({
    value: fields[name],
    onChange: (event: { currentTarget: { value: string } }) => change({ [name]: event.currentTarget.value }),
    error:
      name === 'sla'
        ? (issueAt(save.error, 'defaultSla') ?? issueAt(save.error, 'defaultSlaDays'))
        : issueAt(save.error, name),
  });

  return (
    <FormDialog
      title={type ? t('Edit the task type') : t('New task type')}
      submitLabel={t('Save')}
      gap="sm"
      nativeValidation
      mutation={save}
      error={formLevelError(save.error, fieldsWithErrors)}
      onSubmit={save.mutate}
      onClose={onClose}
    >
      <TextInput label={labels.name} required data-autofocus {...textField('name')} />
      {!type && (
        <TextInput
          label={labels.taskType}
          description={t('What workflows call it')}
          required
          {...textField('taskType')}
        />
      )}
      <Textarea label={labels.description} minRows={2} {...textField('description')} />
      <FormField
        value={fields.form}
        error={issueAt(save.error, 'form')}
        onChange={(form) => change({ form })}
      />
      <Select
        label={labels.defaultPriority}
        value={fields.defaultPriority}
        options={priorityNames(t)}
        onChange={(defaultPriority) => change({ defaultPriority })}
      />
      <TextInput
        label={labels.sla}
        description={t('Such as "4 hours" or "2 business days". Leave it empty for no due date.')}
        {...textField('sla')}
      />
      <RolePicker
        label={labels.roles}
        description={t('Who gets the task, unless the workflow says.')}
        value={fields.roles}
        error={issueAt(save.error, 'defaultAssignment.roles')}
        onChange={(roles) => change({ roles })}
      />
      <PeopleField
        value={fields.users}
        error={issueAt(save.error, 'defaultAssignment.users')}
        onChange={(users) => change({ users })}
      />
      {me.hasDirectory && (
        <Checkbox
          label={labels.requesterManager}
          checked={fields.requesterManager}
          onChange={(event) => change({ requesterManager: event.currentTarget.checked })}
        />
      )}
      {(has.mail || type?.decideByLink) && (
        <Checkbox
          label={labels.decideByLink}
          description={t('Whoever gets hold of the mail can then answer without signing in.')}
          checked={fields.decideByLink}
          error={issueAt(save.error, 'decideByLink')}
          onChange={(event) => change({ decideByLink: event.currentTarget.checked })}
        />
      )}
      <DefaultRules
        value={fields.rules}
        isDeciding={taskTypes.find(({ taskType }) => taskType === type?.taskType)?.isDeciding ?? true}
        error={save.error}
        onChange={(rules) => change({ rules })}
      />
      {edit.conflict && (
        <ConflictNotice
          conflict={edit.conflict}
          labels={labels}
          formatters={{
            form: ({ form }) => humanize(form),
            rules: (defaultRules) =>
              describeRules(localizer, { defaultRules } as StoredTaskDefinition).join(' '),
            decideByLink: (isOn) => (isOn ? t('Yes') : t('No')),
            defaultPriority: (each) => priorityNames(t)[each],
          }}
        />
      )}
    </FormDialog>
  );
}

/** Without a `formType`, it means the tenant's form of that name if there is one, or else the system's. */
interface FormChoice {
  form: string;
  formType: Owner | undefined;
}

interface FormFieldProps {
  value: FormChoice;
  error: string | undefined;
  onChange(choice: FormChoice): void;
}

function FormField({ value, error, onChange }: FormFieldProps): ReactNode {
  const { t } = useI18n();
  const { forms } = useSession().client;
  const query = useQuery({
    queryKey: ['definitions', 'active forms'],
    queryFn: () => readAllPages((page) => forms.list({ ...page, status: 'active', limit: 200 })),
  });
  const active = query.data ?? [];
  const chosen = active.find((form) =>
    refersTo({ name: value.form, scope: value.formType }, form.name, ownerOf(form)),
  );
  const keyOf = (form: FormSummary): string => `${ownerOf(form)} ${form.name}`;
  const options = active.map((form) => ({
    value: keyOf(form),
    label: t('{name} ({owner})', {
      name: form.title ?? humanize(form.name),
      owner: ownerNames(t)[ownerOf(form)],
    }),
  }));
  const prompt = query.isPending ? t('Loading') : t('Choose an active form');
  return (
    <Select
      label={t('Form')}
      required
      error={query.error ? errorMessage(t, query.error) : error}
      value={chosen ? keyOf(chosen) : ''}
      options={chosen ? options : [{ value: '', label: prompt }, ...options]}
      onChange={(key) => {
        const form = active.find((each) => keyOf(each) === key);
        if (form) onChange({ form: form.name, formType: ownerOf(form) });
      }}
    />
  );
}

/** The text for the input field. Empty means no due date. */
function slaText({ defaultSla, defaultSlaDays }: StoredTaskDefinition): string {
  if (defaultSlaDays !== null) return defaultSlaDays === 1 ? '1 day' : `${defaultSlaDays} days`;
  return typeof defaultSla === 'number' ? `${defaultSla}ms` : (defaultSla ?? '');
}

function readSla(text: string): Pick<TaskDefinition, 'defaultSla' | 'defaultSlaDays'> {
  const days = /^\s*(\d+)\s*days?\s*$/i.exec(text)?.[1];
  return days ? { defaultSlaDays: Number(days) } : { defaultSla: text.trim() || null };
}
