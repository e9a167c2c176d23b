import { Button, Checkbox } from '@mantine/core';
import { useDebouncedCallback, useDidUpdate } from '@mantine/hooks';
import { ListFilter } from 'lucide-react';
import { type ReactNode, type Ref, useRef, useState } from 'react';
import type { RunConditions, RunStatus } from '../../../client/resources/runs.ts';
import { mapValues } from '../../../core/collections.ts';
import type { StatusLabel } from '../../common/feedback/tag.tsx';
import { DateInput } from '../../common/inputs/date-input.tsx';
import { PersonPicker } from '../../common/inputs/person-picker.tsx';
import { SearchInput } from '../../common/inputs/search-input.tsx';
import { OptionalSelect } from '../../common/inputs/select.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { hrefOf, navigate, readRoute } from '../../navigation/route.ts';
import { useShortcuts } from '../../navigation/shortcuts.tsx';
import { runStatusLabels } from '../../runs/labels.ts';
import { useWorkflowTitles } from '../../runs/queries.ts';
import { outcomeLabels, type RunOutcome } from '../common/values.tsx';
import classes from './runs.module.css';

const statuses: RunStatus[] = [
  'running',
  'stalled',
  'compensating',
  'completed',
  'failed',
  'canceled',
  'terminated',
];

const outcomes: RunOutcome[] = ['approved', 'rejected', 'completed', 'expired', 'canceled', 'withdrawn'];

/** The route's parameters are named after the API's conditions. Invalid values are ignored. */
export function readRunFilters(params: URLSearchParams): RunConditions {
  const conditions: RunConditions = {};
  for (const name of ['search', 'workflow', 'startedBy'] as const) {
    const value = params.get(name)?.trim();
    if (value) conditions[name] = value;
  }
  for (const name of ['createdFrom', 'createdBefore'] as const) {
    const instant = new Date(params.get(name) ?? Number.NaN).toJSON();
    if (instant) conditions[name] = instant;
  }
  const status = statuses.filter((each) => params.get('status')?.split(',').includes(each));
  if (status.length > 0) conditions.status = status;
  const outcome = outcomes.find((each) => each === params.get('outcome'));
  if (outcome) conditions.outcome = outcome;
  if (params.get('served') === 'false') conditions.served = false;
  return conditions;
}

function setFilter(name: keyof RunConditions, value: string | null | undefined): void {
  const { path, params } = readRoute(location.hash);
  if (value) params.set(name, value);
  else params.delete(name);
  navigate(hrefOf(path, params), { replace: true });
}

interface RunFiltersProps {
  conditions: RunConditions;
  ref: Ref<HTMLFormElement>;
}

export function RunFilters({ conditions, ref }: RunFiltersProps): ReactNode {
  const { t } = useI18n();
  const { search = '', status, ...others } = conditions;
  const count = Object.keys(others).length;
  const [isOpen, setOpen] = useState(false);
  return (
    <form ref={ref} noValidate className={classes.filters} onSubmit={(event) => event.preventDefault()}>
      <SearchBox search={search} />
      <OptionalSelect
        size="xs"
        aria-label={t('Status')}
        emptyLabel={t('Any status')}
        value={status?.toString()}
        onChange={(status) => setFilter('status', status)}
        options={{
          'stalled,failed': t('Stalled or failed'),
          ...mapValues(runStatusLabels(t), ({ label }: StatusLabel) => label),
        }}
      />
      <Button
        size="xs"
        variant={count > 0 ? 'light' : 'default'}
        leftSection={<ListFilter size={14} />}
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        {count > 0 ? t('Filters ({count})', { count }) : t('Filters')}
      </Button>
      {isOpen && <MoreFilters {...others} />}
    </form>
  );
}

function SearchBox({ search }: { search: string }): ReactNode {
  const { t } = useI18n();
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState(search);
  const apply = useDebouncedCallback((text: string) => setFilter('search', text.trim()), 250);
  useDidUpdate(() => {
    if (!apply.isPending() && search !== typed.trim()) setTyped(search);
  }, [search]);
  useShortcuts([{ key: '/', label: t('Search'), run: () => input.current?.focus() }]);
  return (
    <SearchInput
      ref={input}
      className={classes.wide}
      size="xs"
      aria-label={t('Search runs')}
      placeholder={t('Title, key, attribute, requester or id')}
      value={typed}
      onChange={({ currentTarget: { value } }) => {
        setTyped(value);
        apply(value);
      }}
      onBlur={() => apply.flush()}
    />
  );
}

function MoreFilters({ workflow, outcome, startedBy, served, ...times }: RunConditions): ReactNode {
  const { t } = useI18n();
  const titles = useWorkflowTitles();
  const ids = new Set([...titles.keys(), ...(workflow ? [workflow] : [])]);
  const timeField = (name: 'createdFrom' | 'createdBefore', label: string): ReactNode => (
    <DateInput
      className={classes.wide}
      type="datetime-local"
      label={label}
      value={toLocalText(times[name])}
      onChange={(text) => setFilter(name, new Date(text).toJSON())}
    />
  );
  return (
    <div className={classes.more}>
      <OptionalSelect
        label={t('Workflow')}
        emptyLabel={t('Any workflow')}
        value={workflow}
        onChange={(id) => setFilter('workflow', id)}
        options={Array.from(ids, (id) => ({ value: id, label: titles.get(id) ?? humanize(id) }))}
      />
      <OptionalSelect
        label={t('Outcome')}
        emptyLabel={t('Any outcome')}
        value={outcome}
        onChange={(chosen) => setFilter('outcome', chosen)}
        options={outcomes.map((value) => ({ value, label: outcomeLabels(t)[value].label }))}
      />
      <div className={classes.wide}>
        <PersonPicker
          label={t('Started by')}
          value={startedBy ?? null}
          onChange={(userId) => setFilter('startedBy', userId)}
        />
      </div>
      {timeField('createdFrom', t('Started from'))}
      {timeField('createdBefore', t('Started before'))}
      <Checkbox
        className={classes.wide}
        my={4}
        label={t('No worker can run it')}
        checked={served === false}
        onChange={(event) => setFilter('served', event.currentTarget.checked ? 'false' : null)}
      />
    </div>
  );
}

/** Formats an instant for a `datetime-local` input. */
function toLocalText(instant: Date | string | undefined): string {
  if (!instant) return '';
  const date = new Date(instant);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}
