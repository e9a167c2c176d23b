import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Client } from '../../../../client/client.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useSession } from '../../../session/session.ts';
import { ConfirmedAction } from '../confirmed-action.tsx';

export function ArchiveAction({ name }: { name: string }): ReactNode {
  const { t, format } = useI18n();
  const { client } = useSession();
  const { data: users = [], isPending } = useQuery({
    queryKey: ['definitions', 'task types of form', name],
    queryFn: () => typesUsing(client, name, null),
  });
  return (
    <ConfirmedAction
      danger
      label={t('Archive')}
      question={t('Archive this form?')}
      disabled={isPending || users.length > 0}
      consequence={
        users.length > 0
          ? t('It cannot be archived while task types use it. First give another form to: {names}.', {
              names: format.list(users),
            })
          : t('No task type can use it until you activate a version again. Open tasks keep their form.')
      }
      done={t('The form is archived.')}
      run={() => client.forms.archive(name)}
    />
  );
}

async function typesUsing(client: Client, form: string, cursor: string | null): Promise<string[]> {
  const { items, nextCursor } = await client.taskDefinitions.list({ scope: 'tenant', limit: 200, cursor });
  const names = items
    .filter((type) => type.form === form && type.formType === 'tenant')
    .map(({ name }) => name);
  return nextCursor ? [...names, ...(await typesUsing(client, form, nextCursor))] : names;
}
