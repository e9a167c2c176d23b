import { SearchX, Send } from 'lucide-react';
import { type ReactNode, useId } from 'react';
import type { RequestDraftSummary } from '../../client/resources/intake.ts';
import type { RequestStatus, RequestSummary } from '../../client/resources/requests.ts';
import { ErrorNotice } from '../common/feedback/notice.tsx';
import { EmptyState } from '../common/feedback/states.tsx';
import { StatusTag, Tag } from '../common/feedback/tag.tsx';
import { SearchInput } from '../common/inputs/search-input.tsx';
import { OptionalSelect } from '../common/inputs/select.tsx';
import { ListRow, PagedList, Rows } from '../common/layout/paged-list.tsx';
import { RelativeTime } from '../common/values/time.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { usePagedQuery } from '../live/queries.tsx';
import { type RequestPlace, useLinks } from '../navigation/links.tsx';
import { currentState, hasWorkflow, workflowTitle, workflowTitleOf } from '../runs/labels.ts';
import { useWorkflows } from '../runs/queries.ts';
import { useLocalizer, useSession } from '../session/session.ts';
import { useAwaitingReply } from './awaiting-reply.ts';
import { describeHolders, requestStatusLabel, requestTitle, undecidedStatuses } from './labels.ts';
import { useDrafts } from './queries.ts';
import classes from './requests.module.css';

/** The statuses behind each choice of the filter. */
export const statusFilters = {
  open: undecidedStatuses,
  approved: ['approved'],
  rejected: ['rejected'],
  finished: ['completed'],
  stopped: ['withdrawn', 'canceled'],
  unfinished: ['expired', 'failed'],
} satisfies Record<string, readonly RequestStatus[]>;

export interface ListFilter {
  search: string;
  status?: keyof typeof statusFilters;
  workflow?: string;
}

interface ControlsProps {
  filter: ListFilter;
  onChange(filter: ListFilter): void;
  /** The host has chosen the kind of request. */
  isKindFixed?: boolean;
}

export function RequestControls({ filter, onChange, isKindFixed }: ControlsProps): ReactNode {
  const { t } = useI18n();
  const workflows = useWorkflows().data ?? [];
  return (
    <div className={classes.controls}>
      <SearchInput
        size="xs"
        aria-label={t('Search requests')}
        placeholder={t('Search')}
        value={filter.search}
        onChange={({ currentTarget }) => onChange({ ...filter, search: currentTarget.value })}
      />
      <OptionalSelect<keyof typeof statusFilters>
        size="xs"
        aria-label={t('Status')}
        emptyLabel={t('Any status')}
        options={{
          open: t('Still open'),
          approved: t('Approved'),
          rejected: t('Rejected'),
          finished: t('Finished'),
          stopped: t('Withdrawn or canceled'),
          unfinished: t('Expired or failed'),
        }}
        value={filter.status}
        onChange={(status) => onChange({ ...filter, status })}
      />
      {!isKindFixed && (workflows.length > 1 || filter.workflow) && (
        <OptionalSelect
          size="xs"
          aria-label={t('Kind of request')}
          emptyLabel={t('Any kind')}
          options={workflows.map((each) => ({ value: each.id, label: workflowTitle(each) }))}
          value={filter.workflow}
          onChange={(workflow) => onChange({ ...filter, workflow })}
        />
      )}
    </div>
  );
}

interface RequestListProps {
  filter: ListFilter;
  limit?: number;
  selected?: RequestPlace;
}

/** What waits for the person's reply, then their drafts, then everything else. */
export function RequestList({ filter, limit, selected }: RequestListProps): ReactNode {
  const { t } = useI18n();
  const { requests } = useSession().client;
  const { workflow } = filter;
  const search = filter.search.replace(/\p{Cc}/gu, ' ').trim() || undefined;
  const wanted = { search, workflow, limit, status: filter.status && statusFilters[filter.status] };
  const all = usePagedQuery(['requests', 'list', wanted], (cursor) => requests.list({ ...wanted, cursor }));
  const showsOpen = !filter.status || filter.status === 'open';
  const awaitingReply = useAwaitingReply({ search, workflow }).data?.items;
  const asking = (showsOpen && awaitingReply) || [];
  const { data: saved = [], error } = useDrafts();
  const drafts = saved.filter((draft) => showsOpen && matches(draft, workflow, search));
  const hasGroups = asking.length + drafts.length > 0;
  const isOnTop = ({ runId }: RequestSummary): boolean => asking.some((other) => other.runId === runId);
  const rowOf = (request: RequestSummary): ReactNode => (
    <RequestRow key={request.runId} request={request} selected={selected} />
  );
  const empty =
    search || filter.status ? (
      <EmptyState icon={SearchX} title={t('No requests match')}>
        {t('Try other words, or another filter.')}
      </EmptyState>
    ) : (
      <EmptyState icon={Send} title={t('No requests yet')}>
        {t('Start one, and follow its progress here.')}
      </EmptyState>
    );
  return (
    <>
      {asking.length > 0 && <RowGroup title={t('Waiting for your reply')}>{asking.map(rowOf)}</RowGroup>}
      {!all.error && <ErrorNotice error={error} />}
      {drafts.length > 0 && (
        <RowGroup title={t('Not sent yet')}>
          {drafts.map((draft) => (
            <DraftRow key={draft.runId ?? draft.workflow} draft={draft} selected={selected} />
          ))}
        </RowGroup>
      )}
      {hasGroups && all.data?.some((request) => !isOnTop(request)) && (
        <h2 className={classes.group}>{t('Sent')}</h2>
      )}
      <PagedList query={all} empty={!hasGroups && empty}>
        {(request) => !isOnTop(request) && rowOf(request)}
      </PagedList>
    </>
  );
}

function matches(draft: RequestDraftSummary, workflow?: string, search = ''): boolean {
  const text = `${draft.workflowTitle} ${draft.runTitle ?? ''}`.toLowerCase();
  const words = search.toLowerCase().split(/\s+/);
  return (!workflow || draft.workflow === workflow) && words.every((word) => text.includes(word));
}

function RowGroup({ title, children }: { title: string; children: ReactNode }): ReactNode {
  const id = useId();
  return (
    <section aria-labelledby={id}>
      <h2 id={id} className={classes.group}>
        {title}
      </h2>
      <Rows>{children}</Rows>
    </section>
  );
}

interface RowProps {
  selected: RequestPlace | undefined;
}

function RequestRow({ request, selected }: RowProps & { request: RequestSummary }): ReactNode {
  const localizer = useLocalizer();
  const { t, format } = localizer;
  const { hrefOfRequest, openRequest } = useLinks();
  const { runId, status, runStatus, state, current, title } = request;
  const holders = new Set(
    current.flatMap((stage) => (stage.with ? describeHolders(localizer, stage.with) : [])),
  );
  const where =
    status === 'waiting' && holders.size > 0
      ? t('With {people}', { people: format.list([...holders]) })
      : status === 'in_progress' && currentState({ status: runStatus, state });
  return (
    <ListRow
      href={hrefOfRequest?.({ runId })}
      onClick={() => openRequest({ runId })}
      current={runId === selected?.runId && !selected.isAmending}
      title={requestTitle(request)}
      tag={<StatusTag status={requestStatusLabel(t, request)} />}
    >
      <span>{where || (title && hasWorkflow(request.workflow) && workflowTitleOf(request))}</span>
      <RelativeTime at={request.createdAt} />
    </ListRow>
  );
}

function DraftRow({ draft, selected }: RowProps & { draft: RequestDraftSummary }): ReactNode {
  const { t } = useI18n();
  const { hrefOfRequest, openRequest } = useLinks();
  const { workflow, runId, runTitle, savedAt } = draft;
  const place = runId ? { runId, isAmending: true } : { workflow };
  return (
    <ListRow
      href={hrefOfRequest?.(place)}
      onClick={() => openRequest(place)}
      current={runId ? runId === selected?.runId && !!selected.isAmending : workflow === selected?.workflow}
      title={runTitle ?? workflowTitleOf(draft)}
      tag={<Tag>{t('Draft')}</Tag>}
    >
      <span>{runId ? t('Changes to a request') : t('A new request')}</span>
      <RelativeTime at={savedAt} />
    </ListRow>
  );
}
