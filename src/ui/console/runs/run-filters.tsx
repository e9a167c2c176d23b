import { Checkbox } from '@mantine/core';
import { type ReactNode, type Ref, useState } from 'react';
import type { RunConditions, RunStatus } from '../../../client/resources/runs.ts';
import { mapValues } from '../../../core/collections.ts';
import type { StatusLabel } from '../../common/feedback/tag.tsx';
import { PersonPicker } from '../../common/inputs/person-picker.tsx';
import { OptionalSelect } from '../../common/inputs/select.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { runStatusLabels } from '../../runs/labels.ts';
import {
  FiltersButton,
  readFilters,
  setFilter,
  TimeFilter,
  WordsFilter,
  WorkflowFilter,
} from '../common/route-filters.tsx';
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

/** The route's parameters are named after the API's conditions, but `queued` is a status here. Invalid values are ignored. */
export function readRunFilters(params: URLSearchParams): RunConditions {
  const conditions: RunConditions = readFilters(
    params,
    ['search', 'workflow', 'startedBy'],
    ['createdFrom', 'createdBefore'],
  );
  const status = statuses.filter((each) => params.get('status')?.split(',').includes(each));
  if (status.length > 0) conditions.status = status;
  const outcome = outcomes.find((each) => each === params.get('outcome'));
  if (outcome) conditions.outcome = outcome;
  if (params.get('served') === 'false') conditions.served = false;
  if (params.get('status') === 'queued') conditions.queued = true;
  return conditions;
}

interface RunFiltersProps {
  conditions: RunConditions;
  ref: Ref<HTMLFormElement>;
}

export function RunFilters({ conditions, ref }: RunFiltersProps): ReactNode {
  const { t } = useI18n();
  const { search = '', status, queued, ...others } = conditions;
  const count = Object.keys(others).length;
  const [isOpen, setOpen] = useState(false);
  return (
    <form ref={ref} noValidate className={classes.filters} onSubmit={(event) => event.preventDefault()}>
      <WordsFilter
        className={classes.wide}
        name="search"
        label={t('Search runs')}
        placeholder={t('Title, workflow, requester, key or id')}
        value={search}
      />
      <OptionalSelect
        size="xs"
        aria-label={t('Status')}
        emptyLabel={t('Any status')}
        value={queued ? 'queued' : status?.toString()}
        onChange={(status) => setFilter('status', status)}
        options={{
          'stalled,failed': t('Stalled or failed'),
          queued: t('Queued'),
          ...mapValues(runStatusLabels(t), ({ label }: StatusLabel) => label),
        }}
      />
      <FiltersButton count={count} isOpen={isOpen} onChange={setOpen} />
      {isOpen && <MoreFilters {...others} />}
    </form>
  );
}

function MoreFilters({ workflow, outcome, startedBy, served, ...times }: RunConditions): ReactNode {
  const { t } = useI18n();
  return (
    <div className={classes.more}>
      <WorkflowFilter value={workflow} />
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
      <TimeFilter
        className={classes.wide}
        name="createdFrom"
        label={t('Started from')}
        value={times.createdFrom}
      />
      <TimeFilter
        className={classes.wide}
        name="createdBefore"
        label={t('Started before')}
        value={times.createdBefore}
      />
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
