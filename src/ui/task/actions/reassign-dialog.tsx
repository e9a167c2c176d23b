import { TagsInput } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { ApiError, hasCode } from '../../../client/api-error.ts';
import type { Candidate } from '../../../client/resources/people.ts';
import type { BulkResult, TasksClient } from '../../../client/resources/tasks.ts';
import { FormDialog } from '../../common/dialogs/form-dialog.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { PeopleField } from '../../common/inputs/people-field.tsx';
import { Muted } from '../../common/layout/panel.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { useSession } from '../../session/session.ts';
import { useReasonField } from './use-reason-field.tsx';

interface Props {
  taskIds: readonly string[];
  onClose(): void;
  /** Lists the affected tasks. */
  titles?: ReactNode;
  /** Replaces the success toast. If no task could be reassigned, the dialog stays open and shows the error. */
  onDone?(results: BulkResult[]): void;
}

export function ReassignDialog({ taskIds, onClose, onDone, titles }: Props): ReactNode {
  const { t, format } = useI18n();
  const { client, me } = useSession();
  const toast = useToast();
  const [users, setUsers] = useState<string[]>([]);
  const [roleNames, setRoleNames] = useState<string[]>([]);
  // Closed after each choice, or the list would stay open over the buttons.
  const [isListOpen, roleList] = useDisclosure();
  const reason = useReasonField();
  const [hasTried, setHasTried] = useState(false);
  // There is no list of a tenant's roles, so those in use are suggested and any other can be typed.
  const { data: inUse } = useQuery({
    queryKey: ['people', 'roles'],
    queryFn: () => client.tasks.count({ view: 'all', groupBy: 'role' }),
  });
  const used = inUse?.groups.map(({ key }) => key).filter(Boolean) ?? [];
  const known = [...new Set([...me.roles, ...used])];
  const roles = roleNames.map(
    (name) =>
      known.find((role) => role === name) ??
      known.find((role) => humanize(role).toLowerCase() === name.toLowerCase()) ??
      name,
  );
  const { data: emptyRoles = [] } = useQuery({
    queryKey: ['people', 'empty roles', roles],
    queryFn: async () => {
      const holders = await Promise.all(roles.map(client.people.holdersOf));
      return roleNames.filter((_, position) => holders[position]?.length === 0);
    },
    enabled: me.hasDirectory,
  });
  const reassign = useApiMutation(async () => {
    const results = await client.tasks.reassignMany(taskIds, { users, roles }, reason.options);
    const doneCount = results.filter(({ ok }) => ok).length;
    const [first] = results;
    if (doneCount === 0 && first && !first.ok) throw new ApiError(first.error.code, first.error.message);
    if (onDone) onDone(results);
    else toast({ text: t.count(doneCount, 'The task was reassigned.', '{count} tasks were reassigned.') });
    onClose();
  });
  const invalidAssignment = t(
    'They could not finish this. Someone must have each role, and enough people must be allowed to answer.',
  );
  const isEmpty = users.length + roles.length === 0;
  return (
    <FormDialog
      title={t.count(taskIds.length, 'Reassign this task', 'Reassign {count} tasks')}
      submitLabel={t('Reassign')}
      mutation={reassign}
      error={hasCode(reassign.error, 'invalid_assignment') ? new Error(invalidAssignment) : reassign.error}
      onSubmit={() => (isEmpty ? setHasTried(true) : reassign.mutate())}
      onClose={onClose}
    >
      {titles}
      <Muted>{t('These replace the present assignees. Claims and delegations end, and votes stand.')}</Muted>
      <PeopleField
        autoFocus
        candidates={{
          key: ['reassign', taskIds],
          search: (text) => findAssignees(client.tasks, taskIds, text),
        }}
        value={users}
        onChange={setUsers}
        error={hasTried && isEmpty && t('Choose a person or a role.')}
      />

      <TagsInput
        openOnFocus={false}
        dropdownOpened={isListOpen}
        onDropdownOpen={roleList.open}
        onDropdownClose={roleList.close}
        onOptionSubmit={roleList.close}
        label={t('Roles')}
        placeholder={t('Choose or type a role')}
        data={[...new Set(known.map(humanize))].sort()}
        value={roleNames}
        onChange={setRoleNames}
        error={
          emptyRoles.length > 0 && t('No one has this role: {roles}', { roles: format.list(emptyRoles) })
        }
        onSearchChange={(typed) => typed && roleList.open()}
      />

      {reason.field}
    </FormDialog>
  );
}

/** A longer selection would cost too many requests for each search. Its other tasks report their own refusals. */
const maxAsked = 10;

/** The people who could take all of the tasks. A task that can no longer be reassigned has no say. */
async function findAssignees(
  tasks: TasksClient,
  taskIds: readonly string[],
  search: string,
): Promise<Candidate[]> {
  const results = await Promise.allSettled(
    taskIds.slice(0, maxAsked).map((taskId) => tasks.candidates(taskId, { for: 'reassign', search })),
  );
  const [first, ...others] = results.flatMap((result) =>
    result.status === 'fulfilled' ? [result.value] : [],
  );
  if (!first) throw (results[0] as PromiseRejectedResult).reason;
  return first.filter(({ userId }) =>
    others.every((found) => found.some((other) => other.userId === userId)),
  );
}
