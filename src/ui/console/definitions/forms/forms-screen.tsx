import { Button, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { ClipboardList } from 'lucide-react';
import { type ReactNode, use } from 'react';
import { hasCode } from '../../../../client/api-error.ts';
import type { FormStatus, FormVersionSummary, StoredForm } from '../../../../client/resources/definitions.ts';
import { EmptyState, Loaded } from '../../../common/feedback/states.tsx';
import { Tag } from '../../../common/feedback/tag.tsx';
import { OptionalSelect } from '../../../common/inputs/select.tsx';
import { NewButton } from '../../../common/layout/page.tsx';
import { ListRow, PagedList } from '../../../common/layout/paged-list.tsx';
import { Disclosure, Panel } from '../../../common/layout/panel.tsx';
import { Drafts } from '../../../designer/publishing/drafts.tsx';
import { PublicationListener } from '../../../designer/publishing/publication.ts';
import { humanize } from '../../../i18n/formats.ts';
import { type Translator, useI18n } from '../../../i18n/i18n.tsx';
import { readAllPages, usePagedQuery } from '../../../live/queries.tsx';
import { useNavigate } from '../../../navigation/route.ts';
import { RouteLink } from '../../../navigation/route-link.tsx';
import { useSession } from '../../../session/session.ts';
import { ConfirmedAction, DetailHeader, ownerNames, SourceText, useByline, Versions } from '../detail.tsx';
import { GoBack, WhatChanged } from '../history.tsx';
import { DefinitionsLayout, useSearch } from '../layout.tsx';
import {
  type DefinitionRef,
  definitionHref,
  ownerOf,
  ownerOption,
  refersTo,
  useDefinitionsRoute,
} from '../route.ts';
import { Preview, usePreview } from './preview.tsx';

const statuses = ['active', 'draft', 'archived'] as const;

export function FormsScreen(): ReactNode {
  const navigate = useNavigate();
  const { t } = useI18n();
  const { client, may } = useSession();
  const { selection, search, hrefTo, setFilters, ...route } = useDefinitionsRoute('forms');
  const status = statuses.find((each) => each === route.status);
  const query = useSearch(['forms', status], search, (search, cursor) =>
    client.forms.list({ search, status, cursor }),
  );
  const open = query.data?.find((form) => refersTo(selection, form.name, ownerOf(form)));
  const emptyTitle = search || status ? t('Nothing matches') : t('No forms yet');
  return (
    <DefinitionsLayout
      kind="forms"
      searchLabel={t('Search forms')}
      filter={
        <OptionalSelect
          aria-label={t('Status')}
          emptyLabel={t('Any status')}
          options={statusNames(t)}
          value={status}
          onChange={(status) => setFilters({ status })}
        />
      }
      action={
        may('tasks:configure') && (
          <NewButton href={definitionHref(['publish', 'form'])} label={t('New form')} />
        )
      }
      list={
        <>
          <Drafts kind="form" onContinue={(base) => navigate(definitionHref(['publish', 'form'], base))} />
          <PagedList query={query} empty={<EmptyState icon={ClipboardList} title={emptyTitle} />}>
            {(form) => (
              <ListRow
                key={`${ownerOf(form)} ${form.name}`}
                href={hrefTo({ name: form.name, scope: ownerOf(form) })}
                current={form === open}
                title={form.title ?? humanize(form.name)}
                tag={form.status !== 'active' && <FormStatusTag status={form.status} />}
              >
                <span>
                  {t('Version {version}', { version: String(form.activeVersion ?? form.latestVersion) })}
                </span>
                <span>{ownerNames(t)[ownerOf(form)]}</span>
              </ListRow>
            )}
          </PagedList>
        </>
      }
    >
      {selection && <FormDetail selection={selection} />}
    </DefinitionsLayout>
  );
}

function FormDetail({ selection }: { selection: DefinitionRef }): ReactNode {
  const { t } = useI18n();
  const { client, may } = useSession();
  const { hrefTo } = useDefinitionsRoute('forms');
  const byline = useByline();
  const { name, version } = selection;
  const scope = ownerOption(selection);
  const query = useQuery({
    queryKey: ['definitions', 'form', selection],
    queryFn: () => client.forms.get(name, { ...scope, version }),
  });
  const versions = usePagedQuery(['definitions', 'form versions', name, scope], (cursor) =>
    client.forms.versions(name, { ...scope, cursor }),
  );
  const preview = usePreview(query.data && previewText(query.data), { name });
  return (
    <Loaded query={query}>
      {(form) => (
        <Stack gap="lg">
          <DetailHeader
            title={typeof form.jsonSchema.title === 'string' ? form.jsonSchema.title : humanize(name)}
            tag={<FormStatusTag status={form.status} />}
            facts={[t('Version {version}', { version: String(form.version) }), ownerNames(t)[ownerOf(form)]]}
            name={name}
          >
            {may('tasks:configure') && (
              <FormActions
                form={form}
                isAnyActive={!!versions.data?.some(({ status }) => status === 'active')}
              />
            )}
          </DetailHeader>
          <Versions
            query={versions}
            rowOf={(each) => ({
              href: hrefTo(referenceTo(each)),
              current: each.version === form.version,
              version: each.version,
              tag: <FormStatusTag status={each.status} />,
              note: byline(each.publishedBy, each.publishedAt),
            })}
          />
          <WhatChanged
            kind="form"
            shown={referenceTo(form)}
            versions={versions.data?.map(referenceTo) ?? []}
          />
          <Panel title={t('Preview')}>
            <Preview preview={preview} />
            <Disclosure summary={t('Text of the form')}>
              <SourceText text={form.text ?? formText(form)} />
            </Disclosure>
          </Panel>
        </Stack>
      )}
    </Loaded>
  );
}

/** For a form that was stored as data, without a text. */
function formText({ name, jsonSchema, uiSchema, defaultValues }: StoredForm): string {
  const extras = Object.entries({ uiSchema, defaultValues }).filter(
    ([, part]) => Object.keys(part).length > 0,
  );
  return JSON.stringify({ name, jsonSchema, ...Object.fromEntries(extras) }, null, 2);
}

/**
 * The server checks a preview as the tenant's own form, which may not use all the look-ups that a built-in one may. They
 * are left out, since a preview shows them as plain fields anyway.
 */
function previewText({ name, jsonSchema, uiSchema, defaultValues }: StoredForm): string {
  return JSON.stringify({ name, jsonSchema, uiSchema, defaultValues }, (key, value) =>
    key === 'ui:lookup' ? undefined : value,
  );
}

function referenceTo(form: FormVersionSummary): DefinitionRef {
  return { name: form.name, scope: ownerOf(form), version: form.version };
}

function FormActions({ form, isAnyActive }: { form: StoredForm; isAnyActive: boolean }): ReactNode {
  const { t } = useI18n();
  const { forms } = useSession().client;
  const announce = use(PublicationListener);
  const selection = referenceTo(form);
  const isOwn = selection.scope === 'tenant';
  const isEarlier = form.status === 'archived' && isAnyActive;
  const { data: current, refetch } = useQuery({
    queryKey: ['definitions', 'current form', form.name],
    queryFn: () => forms.get(form.name, { scope: 'tenant' }),
    enabled: isOwn && form.status !== 'active',
  });
  const version = String(form.version);
  return (
    <>
      <Button component={RouteLink} href={definitionHref(['publish', 'form'], selection)}>
        {isOwn ? t('Edit as a new version') : t('Customize')}
      </Button>
      {isOwn && isEarlier && <GoBack kind="form" to={selection} />}
      {current && isOwn && form.status !== 'active' && !isEarlier && (
        <ConfirmedAction
          label={t('Activate')}
          question={t('Activate version {version}?', { version })}
          consequence={t('New tasks will take this version. Open tasks keep the one that they have.')}
          done={t('Version {version} is active.', { version })}
          run={async () => {
            await forms
              .activate(form.name, form.version, { revision: current.revision })
              .catch(async (cause) => {
                if (!hasCode(cause, 'version_conflict')) throw cause;
                await refetch();
                throw new Error(
                  t(
                    'Someone has changed this form meanwhile. Look at its versions before you activate this one.',
                  ),
                );
              });
            announce({ kind: 'form', name: form.name, version: form.version });
          }}
        />
      )}
      {isOwn && form.status === 'active' && <ArchiveAction name={form.name} />}
    </>
  );
}

function ArchiveAction({ name }: { name: string }): ReactNode {
  const { t, format } = useI18n();
  const { client } = useSession();
  const { data: users = [], isPending } = useQuery({
    queryKey: ['definitions', 'task types of form', name],
    queryFn: () =>
      readAllPages((page) => client.taskDefinitions.list({ ...page, scope: 'tenant', limit: 200 })),
    select: (types) =>
      types.flatMap((type) => (type.form === name && type.formType === 'tenant' ? type.name : [])),
  });
  return (
    <ConfirmedAction
      destructive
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

const tones = { active: 'success', draft: 'warning', archived: 'neutral' } as const;

function statusNames(t: Translator): Record<FormStatus, string> {
  return { active: t('Active'), draft: t('Not active yet'), archived: t('Archived') };
}

function FormStatusTag({ status }: { status: FormStatus }): ReactNode {
  const { t } = useI18n();
  return <Tag tone={tones[status]}>{statusNames(t)[status]}</Tag>;
}
