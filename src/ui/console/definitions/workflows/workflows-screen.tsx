import { Button, Stack } from '@mantine/core';
import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { SearchX, Workflow } from 'lucide-react';
import type { ReactNode } from 'react';
import type { DocumentsClient, KnownWorkflow } from '../../../../client/resources/definitions.ts';
import type { Page } from '../../../../client/types.ts';
import { foldText } from '../../../../core/text.ts';
import { lazyComponent } from '../../../common/feedback/error-boundary.tsx';
import { EmptyState, Loaded } from '../../../common/feedback/states.tsx';
import { Tag } from '../../../common/feedback/tag.tsx';
import { NewButton } from '../../../common/layout/page.tsx';
import { ListRow, PagedList } from '../../../common/layout/paged-list.tsx';
import { Disclosure, Muted, Panel } from '../../../common/layout/panel.tsx';
import { Drafts } from '../../../designer/publishing/drafts.tsx';
import { humanize } from '../../../i18n/formats.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { usePagedQuery } from '../../../live/queries.tsx';
import { useNavigate } from '../../../navigation/route.ts';
import { RouteLink } from '../../../navigation/route-link.tsx';
import { useSession } from '../../../session/session.ts';
import { ConfirmedAction, DetailHeader, ownerNames, SourceText, useByline, Versions } from '../detail.tsx';
import { GoBack, WhatChanged } from '../history.tsx';
import { DefinitionsLayout, useSearch } from '../layout.tsx';
import { type DefinitionRef, definitionHref, ownerOption, useDefinitionsRoute } from '../route.ts';

const DocumentDiagram = lazyComponent(async () => (await import('./document-diagram.tsx')).DocumentDiagram);
const WhereToFind = lazyComponent(async () => (await import('./where-to-find.tsx')).WhereToFind, null);

export function WorkflowsScreen(): ReactNode {
  const navigate = useNavigate();
  const { t } = useI18n();
  const { client, may } = useSession();
  const { selection, search, hrefTo } = useDefinitionsRoute('workflows');
  const query = useSearch(['workflows'], search, (search, cursor) =>
    findWorkflows(client.documents, search, cursor),
  );
  return (
    <DefinitionsLayout
      kind="workflows"
      searchLabel={t('Search workflows')}
      action={
        may('documents:publish') && (
          <NewButton href={definitionHref(['publish', 'workflow'])} label={t('New workflow')} />
        )
      }
      list={
        <>
          <Drafts
            kind="workflow"
            onContinue={(base) => navigate(definitionHref(['publish', 'workflow'], base))}
          />
          <PagedList
            query={query}
            empty={
              <EmptyState icon={Workflow} title={search ? t('Nothing matches') : t('No workflows yet')} />
            }
          >
            {({ id, title, version, source, retiredAt }) => (
              <ListRow
                key={id}
                href={hrefTo({ name: id })}
                current={id === selection?.name}
                title={title ?? humanize(id)}
                tag={retiredAt && <Tag>{t('Retired')}</Tag>}
              >
                <span>{t('Version {version}', { version: String(version) })}</span>
                <span>{ownerNames(t)[source]}</span>
              </ListRow>
            )}
          </PagedList>
        </>
      }
    >
      {selection && <WorkflowDetail selection={selection} />}
    </DefinitionsLayout>
  );
}

/** Searches in the browser, because code workflows' titles are not in the database. Reads pages until one has a match. */
async function findWorkflows(
  documents: DocumentsClient,
  search: string,
  cursor: string | null,
): Promise<Page<KnownWorkflow>> {
  const words = foldText(search).split(' ');
  const page = await documents.workflows({ cursor });
  const items = page.items.filter(({ id, title }) =>
    words.every((word) => foldText(`${id} ${title ?? ''}`).includes(word)),
  );
  return items.length === 0 && page.nextCursor
    ? findWorkflows(documents, search, page.nextCursor)
    : { ...page, items };
}

function selectionOf({ id, source, version }: KnownWorkflow): DefinitionRef {
  return { name: id, scope: source, version };
}

function WorkflowDetail({ selection }: { selection: DefinitionRef }): ReactNode {
  const { t } = useI18n();
  const { client, may } = useSession();
  const { hrefTo } = useDefinitionsRoute('workflows');
  const byline = useByline();
  const { name } = selection;
  const query = usePagedQuery(['definitions', 'workflow', name], (cursor) =>
    client.documents.versions(name, { cursor }),
  );
  const versions = query.data ?? [];
  // The version that a new run would use. Code that this server lacks comes last.
  const inUse =
    versions.find(({ source, retiredAt, isLocal }) => (source === 'code' ? isLocal : !retiredAt)) ??
    versions.find(({ source }) => source === 'code');
  const shown = selection.version
    ? versions.find(
        ({ source, version }) => version === selection.version && source === (selection.scope ?? source),
      )
    : (inUse ?? versions[0]);
  const tagOf = (each: KnownWorkflow): ReactNode =>
    each === inUse ? <Tag tone="success">{t('In use')}</Tag> : each.retiredAt && <Tag>{t('Retired')}</Tag>;
  const noteOf = ({ source, publishedBy, publishedAt }: KnownWorkflow): string =>
    [ownerNames(t)[source], publishedAt && byline(publishedBy, publishedAt)].filter(Boolean).join(' · ');
  const mayPublish = may('documents:publish');

  return (
    <Loaded query={query}>
      {() => (
        <Stack gap="lg">
          {shown ? (
            <DetailHeader
              title={shown.title ?? humanize(name)}
              tag={tagOf(shown)}
              facts={[
                t('Version {version}', { version: String(shown.version) }),
                ownerNames(t)[shown.source],
              ]}
              name={name}
            >
              {mayPublish && shown.source !== 'code' && (
                <WorkflowActions workflow={shown} versions={versions} inUse={inUse} />
              )}
            </DetailHeader>
          ) : (
            <EmptyState icon={SearchX} title={t('This version is not among those below')} />
          )}
          {mayPublish && shown?.source === 'tenant' && shown === inUse && <Audience workflow={shown} />}
          <Versions
            query={query}
            rowOf={(each) => ({
              href: hrefTo(selectionOf(each)),
              current: each === shown,
              version: each.version,
              tag: tagOf(each),
              note: noteOf(each),
            })}
          />
          {shown && mayPublish && (
            <WhatChanged
              kind="workflow"
              shown={selectionOf(shown)}
              versions={versions.filter(({ source }) => source !== 'code').map(selectionOf)}
            />
          )}
          {shown?.source === 'code' && (
            <Muted>
              {t('This version is part of the application, and changes when the application is updated.')}
            </Muted>
          )}
          {shown?.inputSchema && (
            <Disclosure summary={t('Schema of its input')}>
              <SourceText text={JSON.stringify(shown.inputSchema, null, 2)} />
            </Disclosure>
          )}
          {shown && shown.source !== 'code' && (
            <Panel title={t('Steps')}>
              {mayPublish ? (
                <DocumentSteps selection={selectionOf(shown)} />
              ) : (
                <Muted>{t('Only those who may publish workflows can read their text.')}</Muted>
              )}
            </Panel>
          )}
        </Stack>
      )}
    </Loaded>
  );
}

interface ActionsProps {
  workflow: KnownWorkflow;
  versions: KnownWorkflow[];
  inUse: KnownWorkflow | undefined;
}

function WorkflowActions({ workflow, versions, inUse }: ActionsProps): ReactNode {
  const { t } = useI18n();
  const isOwn = workflow.source === 'tenant';
  const successor = versions.find((each) => each !== workflow && !each.retiredAt);
  return (
    <>
      <Button component={RouteLink} href={definitionHref(['publish', 'workflow'], selectionOf(workflow))}>
        {isOwn ? t('Edit as a new version') : t('Customize')}
      </Button>
      {isOwn && workflow !== inUse && <GoBack kind="workflow" to={selectionOf(workflow)} />}
      {isOwn && !workflow.retiredAt && (
        <RetireAction workflow={workflow} isInUse={workflow === inUse} successor={successor} />
      )}
    </>
  );
}

const maxSchedulesNamed = 10;

interface RetireProps {
  workflow: KnownWorkflow;
  isInUse: boolean;
  /** The version that a start would take in its place. */
  successor: KnownWorkflow | undefined;
}

function RetireAction({ workflow, isInUse, successor }: RetireProps): ReactNode {
  const { t, format } = useI18n();
  const { client, may } = useSession();
  const version = String(workflow.version);
  const mayList = may('runs:operate');
  const schedules = useQuery({
    queryKey: ['runs', 'schedules of', workflow.id],
    queryFn: () => client.schedules.list({ workflow: workflow.id, limit: maxSchedulesNamed }),
    enabled: isInUse && mayList,
  });

  function whatFollows(): string {
    if (!successor) return t('It is the last version, so no one will be able to start this workflow.');
    return successor.source === 'tenant'
      ? t('New runs will take version {version}.', { version: String(successor.version) })
      : t('New runs will take the built-in workflow.');
  }

  function whatSchedulesDo(): string {
    const { data } = schedules;
    if (!data)
      return successor
        ? t('So will any schedule that starts it.')
        : t('Any schedule that starts it will be refused each time, until it is paused or removed.');
    if (data.items.length === 0) return '';
    const names = format.list([
      ...data.items.map(({ id }) => `“${id}”`),
      ...(data.nextCursor ? [t('others')] : []),
    ]);
    return successor
      ? t('So will these schedules: {names}.', { names })
      : t('These schedules will be refused each time, until they are paused or removed: {names}.', { names });
  }

  const always = t(
    'No new run will take this version, and that cannot be undone. Runs that are under way carry on.',
  );
  return (
    <ConfirmedAction
      destructive
      label={t('Retire')}
      question={t('Retire version {version}?', { version })}
      consequence={isInUse ? [always, whatFollows(), whatSchedulesDo()].join(' ') : always}
      done={t('Version {version} is retired.', { version })}
      run={() => client.documents.retire(workflow.id, workflow.version)}
    />
  );
}

function useDocument(selection: DefinitionRef): UseQueryResult<{ text: string }> {
  const { documents } = useSession().client;
  return useQuery({
    queryKey: ['definitions', 'document', selection],
    queryFn: () => documents.get(selection.name, selection.version, ownerOption(selection)),
  });
}

function Audience({ workflow }: { workflow: KnownWorkflow }): ReactNode {
  const { data } = useDocument(selectionOf(workflow));
  const { id, title } = workflow;
  return data && <WhereToFind id={id} title={title ?? humanize(id)} text={data.text} />;
}

function DocumentSteps({ selection }: { selection: DefinitionRef }): ReactNode {
  const { t } = useI18n();
  const query = useDocument(selection);
  return (
    <Loaded query={query}>
      {({ text }) => (
        <>
          <DocumentDiagram key={text} text={text} />
          <Disclosure summary={t('Text of the workflow')}>
            <SourceText text={text} />
          </Disclosure>
        </>
      )}
    </Loaded>
  );
}
