import { Button, Group, NativeSelect, Stack, TagsInput, Textarea, TextInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { ApiError } from '../../../../client/api-error.ts';
import type { StoredTaskDefinition } from '../../../../client/definitions.ts';
import { Dialog } from '../../../common/dialog.tsx';
import { Failure } from '../../../common/failure.tsx';
import { priorityNames } from '../../../common/task-words.ts';
import { useToast } from '../../../common/toasts.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useWrite } from '../../../live/use-write.ts';
import { navigate } from '../../../navigation/route.ts';
import { useSession } from '../../../session/session.ts';
import { ownerOf, usePlace } from '../place.ts';
import { issueAt, unplaced } from '../refusal.ts';
import { maxSearchLength } from '../use-search.ts';
import { FormField } from './form-field.tsx';
import { PeopleField } from './people-field.tsx';
import { readSla, slaText } from './sla.ts';

const placed = [
  'taskType',
  'name',
  'description',
  'form',
  'defaultSla',
  'defaultSlaDays',
  'defaultAssignment.roles',
  'defaultAssignment.users',
];

/** Saves the tenant's own definition: a new one, or one in place of `type`. */
export function TaskTypeDialog({
  type,
  onClose,
}: {
  type?: StoredTaskDefinition;
  onClose(): void;
}): ReactNode {
  const { t } = useI18n();
  const { taskDefinitions } = useSession().client;
  const { hrefTo } = usePlace('task-types');
  const toast = useToast();
  const [fields, setFields] = useState({
    taskType: type?.taskType ?? '',
    name: type?.name ?? '',
    description: type?.description ?? '',
    form: type?.form ?? '',
    // In the system's definition, "tenant" only means that the tenant's form comes first.
    formType: type && ownerOf(type) === 'system' && type.formType === 'tenant' ? undefined : type?.formType,
    defaultPriority: type?.defaultPriority ?? 'medium',
    sla: type ? slaText(type) : '3 days',
    roles: type?.defaultAssignment.roles ?? [],
    users: type?.defaultAssignment.users ?? [],
  });
  const change = (changes: Partial<typeof fields>): void =>
    setFields((before) => ({ ...before, ...changes }));

  /** Saving replaces without asking, which a new type must not do. */
  async function requireFree(taskType: string): Promise<void> {
    const { items } = await taskDefinitions.list({ search: taskType.slice(0, maxSearchLength), limit: 200 });
    if (!items.some((other) => other.taskType === taskType)) return;
    const message = t('A task type with this key exists. Open it from the list to change it.');
    throw new ApiError('invalid_task_definition', message, [{ path: 'taskType', message }]);
  }

  const save = useWrite(async () => {
    const { sla, roles, users, ...rest } = fields;
    const taskType = fields.taskType.trim();
    if (!type) await requireFree(taskType);
    await taskDefinitions.put({
      ...rest,
      ...readSla(sla),
      taskType,
      name: fields.name.trim(),
      description: fields.description.trim() || null,
      defaultAssignment: { roles, users },
    });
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
    <Dialog title={type ? t('Edit the task type') : t('New task type')} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!save.isPending) save.mutate(undefined);
        }}
      >
        <Stack gap="sm">
          <TextInput label={t('Name')} required data-autofocus {...textField('name')} />
          {!type && (
            <TextInput
              label={t('Key')}
              description={t('What workflows call it')}
              required
              {...textField('taskType')}
            />
          )}
          <Textarea label={t('Description')} minRows={2} {...textField('description')} />
          <FormField value={fields} error={issueAt(save.error, 'form')} onChange={change} />
          <NativeSelect
            label={t('Priority')}
            value={fields.defaultPriority}
            data={Object.entries(priorityNames(t)).map(([value, label]) => ({ value, label }))}
            onChange={(event) =>
              change({ defaultPriority: event.currentTarget.value as typeof fields.defaultPriority })
            }
          />
          <TextInput
            label={t('Time to answer')}
            description={t('Such as "4 hours" or "2 business days". Leave it empty for no due date.')}
            {...textField('sla')}
          />
          <TagsInput
            label={t('Roles')}
            description={t('Who gets the task, unless the workflow says. Press Enter after each.')}
            value={fields.roles}
            error={issueAt(save.error, 'defaultAssignment.roles')}
            onChange={(roles) => change({ roles })}
          />
          <PeopleField
            value={fields.users}
            error={issueAt(save.error, 'defaultAssignment.users')}
            onChange={(users) => change({ users })}
          />
          <Failure error={unplaced(save.error, placed)} />
          <Group justify="end" gap="xs">
            <Button variant="default" onClick={onClose}>
              {t('Cancel')}
            </Button>
            <Button type="submit" loading={save.isPending}>
              {t('Save')}
            </Button>
          </Group>
        </Stack>
      </form>
    </Dialog>
  );
}
