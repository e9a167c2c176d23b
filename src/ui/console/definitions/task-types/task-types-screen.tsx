import { Anchor, Button, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { ListChecks } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { StoredTaskDefinition } from '../../../../client/resources/definitions.ts';
import { lazyDialog } from '../../../common/feedback/error-boundary.tsx';
import { Notice } from '../../../common/feedback/notice.tsx';
import { EmptyState, Loaded } from '../../../common/feedback/states.tsx';
import { Tag } from '../../../common/feedback/tag.tsx';
import { NewButton } from '../../../common/layout/page.tsx';
import { ListRow, PagedList } from '../../../common/layout/paged-list.tsx';
import { Panel } from '../../../common/layout/panel.tsx';
import { humanize } from '../../../i18n/formats.ts';
import { type I18n, useI18n } from '../../../i18n/i18n.tsx';
import { useNavigate } from '../../../navigation/route.ts';
import { RouteLink } from '../../../navigation/route-link.tsx';
import { useLocalizer, useSession } from '../../../session/session.ts';
import { priorityNames } from '../../../task/labels.ts';
import { Payload } from '../../common/values.tsx';
import { ConfirmedAction, DetailHeader, Facts, ownerNames, useByline } from '../detail.tsx';
import { DefinitionsLayout, useSearch } from '../layout.tsx';
import {
  type DefinitionRef,
  definitionHref,
  ownerOf,
  ownerOption,
  refersTo,
  useDefinitionsRoute,
} from '../route.ts';
import { describeRules } from './describe-rules.ts';

const TaskTypeDialog = lazyDialog(async () => (await import('./task-type-dialog.tsx')).TaskTypeDialog);

export function TaskTypesScreen(): ReactNode {
  const { t, format } = useI18n();
  const { client, may } = useSession();
  const { selection, search, hrefTo } = useDefinitionsRoute('task-types');
  const [adding, setAdding] = useState(false);
  const query = useSearch(['task types'], search, (search, cursor) =>
    client.taskDefinitions.list({ search, cursor }),
  );
  const types = query.data ?? [];
  const open = types.find((type) => refersTo(selection, type.taskType, ownerOf(type)));
  const own = new Set(types.filter((type) => ownerOf(type) === 'tenant').map(({ taskType }) => taskType));
  return (
    <>
      <DefinitionsLayout
        kind="task-types"
        searchLabel={t('Search task types')}
        action={
          may('tasks:configure') && <NewButton onClick={() => setAdding(true)} label={t('New task type')} />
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
                <span>{describeSla({ t, format }, type)}</span>
                <span>{ownerNames(t)[ownerOf(type)]}</span>
              </ListRow>
            )}
          </PagedList>
        }
      >
        {selection && <TaskTypeDetail selection={selection} />}
      </DefinitionsLayout>
      {adding && <TaskTypeDialog onClose={() => setAdding(false)} />}
    </>
  );
}

function TaskTypeDetail({ selection }: { selection: DefinitionRef }): ReactNode {
  const { taskDefinitions } = useSession().client;
  const query = useQuery({
    queryKey: ['definitions', 'task type', selection],
    async queryFn() {
      const [type, inUse] = await Promise.all([
        taskDefinitions.get(selection.name, ownerOption(selection)),
        taskDefinitions.get(selection.name),
      ]);
      return { type, isReplaced: inUse.scope !== type.scope };
    },
  });
  // Held outside `Loaded`, so that the dialog keeps its input if someone else removes the type.
  const [edited, setEdited] = useState<StoredTaskDefinition>();
  return (
    <>
      <Loaded query={query}>{(found) => <TaskType {...found} onEdit={() => setEdited(found.type)} />}</Loaded>
      {edited && <TaskTypeDialog type={edited} onClose={() => setEdited(undefined)} />}
    </>
  );
}

interface TaskTypeProps {
  type: StoredTaskDefinition;
  isReplaced: boolean;
  onEdit(): void;
}

function TaskType({ type, isReplaced, onEdit }: TaskTypeProps): ReactNode {
  const navigate = useNavigate();
  const localizer = useLocalizer();
  const { t, format, nameOf } = localizer;
  const { client, may } = useSession();
  const { hrefTo } = useDefinitionsRoute('task-types');
  const byline = useByline();
  const isOwn = ownerOf(type) === 'tenant';
  const { roles, users, requesterManager } = type.defaultAssignment;
  const assignees = [
    ...(requesterManager ? [t('The requester’s manager')] : []),
    ...roles.map(humanize),
    ...users.map(nameOf),
  ];
  const rules = describeRules(localizer, type).map((rule) => <div key={rule}>{rule}</div>);
  // Without a scope, the tenant's form takes precedence, as it does when a task is created.
  const form: DefinitionRef = { name: type.form, scope: type.formType === 'system' ? 'system' : undefined };
  const formTitle = useQuery({
    queryKey: ['definitions', 'form', form],
    queryFn: () => client.forms.get(form.name, ownerOption(form)),
  }).data?.jsonSchema.title;
  const formLink = (
    <Anchor component={RouteLink} inherit href={definitionHref(['forms'], form)}>
      {typeof formTitle === 'string' ? formTitle : humanize(type.form)}
    </Anchor>
  );

  async function remove(): Promise<void> {
    await client.taskDefinitions.remove(type.taskType);
    navigate(hrefTo(undefined), { replace: true });
    // The mutation refetches everything next, and this pane must have unmounted by then.
    await new Promise((resume) => setTimeout(resume));
  }

  return (
    <Stack gap="lg">
      <DetailHeader
        title={type.name}
        description={type.description}
        facts={[ownerNames(t)[ownerOf(type)]]}
        name={type.taskType}
      >
        {may('tasks:configure') && !isReplaced && (
          <>
            <Button onClick={onEdit}>{isOwn ? t('Edit') : t('Customize')}</Button>
            {isOwn && (
              <ConfirmedAction
                destructive
                label={t('Remove')}
                question={t('Remove this task type?')}
                consequence={t(
                  'New tasks will take the built-in type with the same key. If there is none, a workflow that asks for it stalls. Open tasks stay as they are.',
                )}
                done={t('The task type is removed.')}
                run={remove}
              />
            )}
          </>
        )}
      </DetailHeader>
      {isReplaced && (
        <Notice>{t('Your own task type with the same key is used in place of this one.')}</Notice>
      )}
      <Panel title={t('What new tasks get')}>
        <Facts
          rows={[
            [t('Form'), formLink],
            [t('Priority'), priorityNames(t)[type.defaultPriority]],
            [t('Time to answer'), describeSla({ t, format }, type)],
            [t('Assigned to'), format.list(assignees) || t('Whoever the workflow names')],
            [t('Rules'), rules.length > 0 ? rules : t('Whatever the workflow sets')],
            [t('Last changed'), byline(type.updatedBy, type.updatedAt)],
          ]}
        />
        {type.defaultRules.eligibleIf && (
          <Payload label={t('The condition as it is written')} value={type.defaultRules.eligibleIf} />
        )}
      </Panel>
    </Stack>
  );
}

function describeSla({ t, format }: I18n, { defaultSla, defaultSlaDays }: StoredTaskDefinition): string {
  if (defaultSlaDays !== null) return t.count(defaultSlaDays, 'Due in {count} day', 'Due in {count} days');
  if (defaultSla === null) return t('No due date');
  const time = typeof defaultSla === 'number' ? format.duration(defaultSla) : defaultSla;
  return t('Due in {time}', { time });
}
