import { Button, NativeSelect } from '@mantine/core';
import { ClipboardList, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { EmptyState } from '../../../common/empty-state.tsx';
import { humanize } from '../../../common/words.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { ListRow } from '../../../navigation/list-row.tsx';
import { PagedList } from '../../../navigation/paged-list.tsx';
import { navigate } from '../../../navigation/route.ts';
import { useSession } from '../../../session/session.ts';
import { Browser } from '../browser.tsx';
import { hrefFor, ownerOf, usePlace } from '../place.ts';
import { useSearch } from '../use-search.ts';
import { ownerNames } from '../words.ts';
import { FormDetail } from './form-detail.tsx';
import { StatusTag, statusNames } from './status-tag.tsx';

const statuses = ['active', 'draft', 'archived'] as const;

export function FormsScreen(): ReactNode {
  const { t } = useI18n();
  const { client, may } = useSession();
  const { selection, search, hrefTo, ...place } = usePlace('forms');
  const status = statuses.find((each) => each === place.status);
  const query = useSearch(['forms', status], search, (search, cursor) =>
    client.forms.list({ search, status, cursor }),
  );
  const open = query.data?.find(
    (form) => form.name === selection?.name && (selection.scope ?? ownerOf(form)) === ownerOf(form),
  );
  return (
    <Browser
      kind="forms"
      searchLabel={t('Search forms')}
      filter={
        <NativeSelect
          aria-label={t('Status')}
          value={status ?? ''}
          data={[
            { value: '', label: t('Any status') },
            ...statuses.map((value) => ({ value, label: statusNames(t)[value] })),
          ]}
          onChange={(event) =>
            navigate(hrefTo(selection, { status: event.currentTarget.value }), { replace: true })
          }
        />
      }
      action={
        may('tasks:configure') && (
          <Button
            component="a"
            href={hrefFor(['publish', 'form'])}
            size="xs"
            leftSection={<Plus size={14} />}
          >
            {t('New form')}
          </Button>
        )
      }
      list={
        <PagedList
          query={query}
          empty={
            <EmptyState
              icon={ClipboardList}
              title={search || status ? t('Nothing matches') : t('No forms yet')}
            />
          }
        >
          {(form) => (
            <ListRow
              key={`${ownerOf(form)} ${form.name}`}
              href={hrefTo({ name: form.name, scope: ownerOf(form) })}
              current={form === open}
              title={form.title ?? humanize(form.name)}
              tag={form.status !== 'active' && <StatusTag status={form.status} />}
            >
              <span>
                {t('Version {version}', { version: String(form.activeVersion ?? form.latestVersion) })}
              </span>
              <span>{ownerNames(t)[ownerOf(form)]}</span>
            </ListRow>
          )}
        </PagedList>
      }
    >
      {selection && <FormDetail selection={selection} />}
    </Browser>
  );
}
