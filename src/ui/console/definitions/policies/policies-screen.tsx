import { Button, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Scale } from 'lucide-react';
import type { ReactNode } from 'react';
import { hasCode } from '../../../../client/api-error.ts';
import type { PolicySummary } from '../../../../client/resources/approval-policies.ts';
import type { Page } from '../../../../client/types.ts';
import { lazyComponent } from '../../../common/feedback/error-boundary.tsx';
import { Notice } from '../../../common/feedback/notice.tsx';
import { EmptyState, Loaded } from '../../../common/feedback/states.tsx';
import { Tag } from '../../../common/feedback/tag.tsx';
import { NewButton } from '../../../common/layout/page.tsx';
import { ListRow, PagedList } from '../../../common/layout/paged-list.tsx';
import { Disclosure, Panel } from '../../../common/layout/panel.tsx';
import { exists } from '../../../designer/publishing/definitions.ts';
import { Drafts } from '../../../designer/publishing/drafts.tsx';
import { humanize } from '../../../i18n/formats.ts';
import { type Translator, useI18n } from '../../../i18n/i18n.tsx';
import { emptyPage, usePagedQuery } from '../../../live/queries.tsx';
import { useNavigate } from '../../../navigation/route.ts';
import { RouteLink } from '../../../navigation/route-link.tsx';
import { useSession } from '../../../session/session.ts';
import { ConfirmedAction, DetailHeader, ownerNames, SourceText, useByline, Versions } from '../detail.tsx';
import { GoBack, WhatChanged } from '../history.tsx';
import { DefinitionsLayout, useSearch } from '../layout.tsx';
import { type DefinitionRef, definitionHref, ownerOf, ownerOption, useDefinitionsRoute } from '../route.ts';
import { policyText } from './policy-text.ts';

const StoredPolicySample = lazyComponent(
  async () => (await import('../../../designer/policies/stored-policy-sample.tsx')).StoredPolicySample,
);

export function PoliciesScreen(): ReactNode {
  const navigate = useNavigate();
  const { t } = useI18n();
  const { client, may } = useSession();
  const { selection, search, hrefTo } = useDefinitionsRoute('policies');
  const query = useSearch(['policies'], search, (search, cursor) =>
    client.approvalPolicies.list({ search, cursor }),
  );
  const all = query.data ?? [];
  /** A tenant's policy and the system's of one name are shown as the one that is in use. */
  function isPassedOver(policy: PolicySummary): boolean {
    const other = all.find(({ name, scope }) => name === policy.name && scope !== policy.scope);
    if (!other) return false;
    const [own, system] = ownerOf(policy) === 'tenant' ? [policy, other] : [other, policy];
    return policy === (system.overridable && own.source !== 'reset' ? system : own);
  }
  return (
    <DefinitionsLayout
      kind="policies"
      searchLabel={t('Search policies')}
      action={
        may('documents:publish') && (
          <NewButton href={definitionHref(['publish', 'policy'])} label={t('New policy')} />
        )
      }
      list={
        <>
          <Drafts
            kind="policy"
            onContinue={(base) => navigate(definitionHref(['publish', 'policy'], base))}
          />
          <PagedList
            query={query}
            empty={
              <EmptyState
                icon={Scale}
                title={search ? t('Nothing matches') : t('No approval policies yet')}
              />
            }
          >
            {(policy) =>
              !isPassedOver(policy) && (
                <ListRow
                  key={`${policy.scope} ${policy.name}`}
                  href={hrefTo({ name: policy.name })}
                  current={policy.name === selection?.name}
                  title={policy.title ?? humanize(policy.name)}
                >
                  <span>{t('Version {version}', { version: String(policy.version) })}</span>
                  <span>{ownerNames(t)[ownerOf(policy)]}</span>
                </ListRow>
              )
            }
          </PagedList>
        </>
      }
    >
      {selection && <PolicyDetail selection={selection} />}
    </DefinitionsLayout>
  );
}

/** The tenant's versions and the system's are numbered apart, so a number alone may name two. */
function versionName(t: Translator, policy: PolicySummary): string {
  const version = String(policy.version);
  return ownerOf(policy) === 'tenant'
    ? t('Your version {version}', { version })
    : t('Built-in version {version}', { version });
}

function referenceTo(policy: PolicySummary): DefinitionRef {
  return { name: policy.name, scope: ownerOf(policy), version: policy.version };
}

function PolicyDetail({ selection }: { selection: DefinitionRef }): ReactNode {
  const navigate = useNavigate();
  const { name } = selection;
  const { t } = useI18n();
  const { client, may } = useSession();
  const { approvalPolicies } = client;
  const { hrefTo } = useDefinitionsRoute('policies');
  const byline = useByline();
  const versionsIn = async (scope: 'tenant' | 'system', cursor?: string): Promise<Page<PolicySummary>> =>
    cursor || (await exists(client, 'policy', name, scope))
      ? approvalPolicies.versions(name, { scope, cursor })
      : emptyPage;
  const query = useQuery({
    queryKey: ['definitions', 'policy shown', selection],
    async queryFn() {
      const [shown, inUse, { items }] = await Promise.all([
        approvalPolicies.get(name, { ...ownerOption(selection), version: selection.version }),
        approvalPolicies.get(name),
        approvalPolicies.list({ search: name, scope: 'system', limit: 200 }),
      ]);
      const builtIn = items.find((policy) => policy.name === name);
      return { shown, inUse, builtIn, text: await policyText(shown) };
    },
  });
  // The tenant's versions, and then the system's. A cursor is the scope and that scope's own cursor.
  const versions = usePagedQuery(['definitions', 'policy versions', name], async (position) => {
    const [scope, cursor] = JSON.parse(position ?? '["tenant"]') as ['tenant' | 'system', string?];
    const own = await versionsIn(scope, cursor);
    if (own.nextCursor) return { ...own, nextCursor: JSON.stringify([scope, own.nextCursor]) };
    if (scope === 'system') return own;
    const { items, nextCursor } = await versionsIn('system');
    return {
      items: [...own.items, ...items],
      nextCursor: nextCursor && JSON.stringify(['system', nextCursor]),
    };
  });

  async function reset(revision: string): Promise<void> {
    await approvalPolicies.reset(name, { revision }).catch((cause) => {
      if (!hasCode(cause, 'version_conflict')) throw cause;
      throw new Error(t('Someone else has just published another version. Read it first.'), { cause });
    });
    navigate(hrefTo({ name }), { replace: true });
  }

  return (
    <Loaded query={query}>
      {({ shown, inUse, builtIn, text }) => {
        const isLocked = builtIn?.overridable === false;
        const tagOf = ({ revision }: PolicySummary): ReactNode =>
          revision === inUse.revision && <Tag tone="success">{t('In use')}</Tag>;
        const noteOf = (each: PolicySummary): string =>
          [
            each.source === 'reset' && t('Went back to the built-in policy'),
            byline(each.publishedBy, each.publishedAt),
          ]
            .filter(Boolean)
            .join(' · ');
        return (
          <Stack gap="lg">
            <DetailHeader
              title={shown.title ?? humanize(name)}
              tag={tagOf(shown)}
              facts={[
                t('Version {version}', { version: String(shown.version) }),
                ownerNames(t)[ownerOf(shown)],
              ]}
              name={name}
              description={shown.policy.description}
            >
              {may('documents:publish') && !isLocked && (
                <>
                  <Button
                    component={RouteLink}
                    href={definitionHref(['publish', 'policy'], referenceTo(shown))}
                  >
                    {ownerOf(shown) === 'tenant' ? t('Edit as a new version') : t('Customize')}
                  </Button>
                  {ownerOf(shown) === 'tenant' &&
                    shown.source !== 'reset' &&
                    shown.revision !== inUse.revision && <GoBack kind="policy" to={referenceTo(shown)} />}
                  {builtIn && ownerOf(inUse) === 'tenant' && (
                    <ConfirmedAction
                      label={t('Go back to the built-in policy')}
                      question={t('Go back to the built-in policy?')}
                      consequence={t(
                        'New requests will follow the built-in policy, also when it changes. Open ones carry on as they began, and your own versions are kept.',
                      )}
                      done={t('New requests follow the built-in policy.')}
                      run={() => reset(inUse.revision)}
                    />
                  )}
                </>
              )}
            </DetailHeader>
            {isLocked && (
              <Notice>{t('This policy is part of the application, and cannot be changed here.')}</Notice>
            )}
            <Panel title={t('Who would be asked')}>
              <StoredPolicySample
                key={shown.revision}
                policy={shown.policy}
                isInUse={shown.revision === inUse.revision}
              />
            </Panel>
            <Disclosure summary={t('Text of the policy')}>
              <SourceText text={text} />
            </Disclosure>
            <Versions
              query={versions}
              rowOf={(each) => ({
                href: hrefTo(referenceTo(each)),
                current: each.revision === shown.revision,
                version: each.version,
                title: versionName(t, each),
                tag: tagOf(each),
                note: noteOf(each),
              })}
            />
            <WhatChanged
              kind="policy"
              shown={referenceTo(shown)}
              versions={versions.data?.map(referenceTo) ?? []}
            />
          </Stack>
        );
      }}
    </Loaded>
  );
}
