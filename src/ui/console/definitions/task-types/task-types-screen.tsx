import { Button } from '@mantine/core';
import { ListChecks, Plus } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { EmptyState } from '../../../common/empty-state.tsx';
import { Tag } from '../../../common/tag.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { ListRow } from '../../../navigation/list-row.tsx';
import { PagedList } from '../../../navigation/paged-list.tsx';
import { useSession } from '../../../session/session.ts';
import { Browser } from '../browser.tsx';
import { ownerOf, usePlace } from '../place.ts';
import { useSearch } from '../use-search.ts';
import { ownerNames } from '../words.ts';
import { describeSla } from './sla.ts';
import { TaskTypeDetail } from './task-type-detail.tsx';
import { TaskTypeDialog } from './task-type-dialog.tsx';

export function TaskTypesScreen(): ReactNode {
  const i18n = useI18n();
  const { t } = i18n;
  const { client, may } = useSession();
  const { selection, search, hrefTo } = usePlace('task-types');
  const [adding, setAdding] = useState(false);
  const query = useSearch(['task types'], search, (search, cursor) =>
    client.taskDefinitions.list({ search, cursor }),
  );
  const types = query.data ?? [];
  const open = types.find(
    (type) => type.taskType === selection?.name && (selection.scope ?? ownerOf(type)) === ownerOf(type),
  );
  const own = new Set(types.filter((type) => ownerOf(type) === 'tenant').map(({ taskType }) => taskType));
  return (
    <>
      <Browser
        kind="task-types"
        searchLabel={t('Search task types')}
        action={
          may('tasks:configure') && (
            <Button size="xs" leftSection={<Plus size={14} />} onClick={() => setAdding(true)}>
              {t('New task type')}
            </Button>
          )
        }
        list={
          <PagedList
            query={query}
            empty={
              <EmptyState icon={ListChecks} title={search ? t('Nothing matches') : t('No task types yet')} />
            }
          >
            {(type) => (
              <ListRow
                key={`${ownerOf(type)} ${type.taskType}`}
                href={hrefTo({ name: type.taskType, scope: ownerOf(type) })}
                current={type === open}
                title={type.name}
                tag={ownerOf(type) === 'system' && own.has(type.taskType) && <Tag>{t('Replaced')}</Tag>}
              >
                <span>{describeSla(i18n, type)}</span>
                <span>{ownerNames(t)[ownerOf(type)]}</span>
              </ListRow>
            )}
          </PagedList>
        }
      >
        {selection && <TaskTypeDetail selection={selection} />}
      </Browser>
      {adding && <TaskTypeDialog onClose={() => setAdding(false)} />}
    </>
  );
}
