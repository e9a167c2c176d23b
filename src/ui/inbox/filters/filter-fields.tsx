import { Button, Checkbox, Group } from '@mantine/core';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Priority, TaskStatus } from '../../../client/resources/tasks.ts';
import { priorities, taskStatuses } from '../../../tasks/task.ts';
import { errorMessage } from '../../common/feedback/notice.tsx';
import { PersonPicker } from '../../common/inputs/person-picker.tsx';
import { OptionalSelect, Select, type SelectOption } from '../../common/inputs/select.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useLocalizer, useNames, useSession } from '../../session/session.ts';
import { priorityNames } from '../../task/labels.ts';
import classes from '../inbox.module.css';
import { dueFilters, type Facet, facets, isFiltered, type ListQuery, noFilters } from '../inbox-route.ts';
import { dueNames, facetNames, facetValueName, groupingNames, orderNames, statusNames } from '../labels.ts';
import { defaultOrderOf, openStatuses, views } from '../views.ts';

export interface QueryProps {
  query: ListQuery;
  onChange(changes: Partial<ListQuery>): void;
}

export function FilterFields({ query, onChange }: QueryProps): ReactNode {
  const { t } = useI18n();
  return (
    <>
      <Checkbox.Group
        label={t('Priority')}
        value={query.priority}
        onChange={(priority) => onChange({ priority: priority as Priority[] })}
      >
        {checkboxes(priorities, priorityNames(t))}
      </Checkbox.Group>
      <Checkbox.Group
        label={t('Status')}
        value={query.status}
        onChange={(status) => onChange({ status: status as TaskStatus[] })}
      >
        {checkboxes(views[query.view].onlyOpen ? openStatuses : taskStatuses, statusNames(t))}
      </Checkbox.Group>
      <OptionalSelect
        label={t('Due date')}
        emptyLabel={t('Any')}
        options={dueFilters.map((value) => ({ value, label: dueNames(t)[value] }))}
        value={query.due}
        onChange={(due) => onChange({ due })}
      />
      <PersonPicker
        label={t('Requested by')}
        value={query.requester ?? null}
        onChange={(requester) => onChange({ requester: requester ?? undefined })}
      />
      <div className={classes.facets}>
        {facets.map((facet) => (
          <FacetField key={facet} facet={facet} query={query} onChange={onChange} />
        ))}
      </div>
    </>
  );
}

function FacetField({ facet, query, onChange }: QueryProps & { facet: Facet }): ReactNode {
  const { t } = useI18n();
  const { choices, error } = useFacet(facet, query);
  return (
    <OptionalSelect
      label={facetNames(t)[facet]}
      error={error && errorMessage(t, error)}
      emptyLabel={t('Any')}
      options={choices}
      value={query[facet]}
      onChange={(value) => onChange({ [facet]: value })}
    />
  );
}

export function ArrangementFields({ query, onChange }: QueryProps): ReactNode {
  const { t } = useI18n();
  return (
    <>
      <Select
        label={t('Sort')}
        options={orderNames(t)}
        value={query.order}
        onChange={(order) => onChange({ order })}
      />
      <OptionalSelect
        label={t('Group by')}
        emptyLabel={t('No groups')}
        options={groupingNames(t)}
        value={query.group}
        onChange={(group) => onChange({ group })}
      />
    </>
  );
}

function checkboxes<Value extends string>(values: readonly Value[], names: Record<Value, string>): ReactNode {
  return (
    <Group gap="8px 14px" mt={4}>
      {values.map((value) => (
        <Checkbox key={value} value={value} label={names[value]} classNames={{ label: classes.choice }} />
      ))}
    </Group>
  );
}

/** The values that the view's tasks have, and the chosen one even if none has it. */
function useFacet(facet: Facet, query: ListQuery): { choices: SelectOption[]; error: Error | null } {
  const { client } = useSession();
  const localizer = useLocalizer();
  const { view, status, [facet]: chosen } = query;
  const { data, error } = useQuery({
    queryKey: ['tasks', 'facet', facet, view, status],
    queryFn: () => client.tasks.count({ view, status, groupBy: facet }),
    placeholderData: keepPreviousData,
  });
  const found = data?.groups ?? [];
  const missing = chosen && !found.some(({ key }) => key === chosen) ? [{ key: chosen }] : [];
  const choices = [...found, ...missing]
    .map((group) => ({ value: group.key, label: facetValueName(localizer, facet, group) }))
    .sort((a, b) => a.label.localeCompare(b.label));
  return { choices, error };
}

/** A chip for each filter, grouping or order that differs from the view's default. Pressing a chip resets it. */
export function FilterChips({ query, onChange }: QueryProps): ReactNode {
  const { t, format } = useI18n();
  const nameOf = useNames();
  const { priority, status, due, requester, group, order } = query;
  const plain = { ...noFilters, group: undefined, order: defaultOrderOf(query.view) };
  if (!isFiltered({ ...query, search: '' }) && !group && order === plain.order) return null;
  const chip = (field: keyof ListQuery & keyof typeof plain, label: string): ReactNode => (
    <Chip label={label} onRemove={() => onChange({ [field]: plain[field] })} />
  );
  const anyOf = (name: string, values: string[]): string =>
    t('{name}: {value}', { name, value: format.list(values, 'disjunction') });
  const priorityLabels = priority.map((each) => priorityNames(t)[each]);
  const statusLabels = status.map((each) => statusNames(t)[each]);
  return (
    <div className={classes.chips}>
      {priority.length > 0 && chip('priority', anyOf(t('Priority'), priorityLabels))}
      {status.length > 0 && chip('status', anyOf(t('Status'), statusLabels))}
      {due && chip('due', dueNames(t)[due])}
      {requester && chip('requester', anyOf(t('Requested by'), [nameOf(requester)]))}
      {facets.map(
        (facet) => query[facet] && <FacetChip key={facet} facet={facet} query={query} onChange={onChange} />,
      )}
      {group && chip('group', anyOf(t('Group by'), [groupingNames(t)[group]]))}
      {order !== plain.order && chip('order', orderNames(t)[order])}
      <Button variant="subtle" size="compact-xs" h={24} onClick={() => onChange(plain)}>
        {t('Clear all')}
      </Button>
    </div>
  );
}

function FacetChip({ facet, query, onChange }: QueryProps & { facet: Facet }): ReactNode {
  const { t } = useI18n();
  const chosen = useFacet(facet, query).choices.find(({ value }) => value === query[facet]);
  const label = t('{name}: {value}', { name: facetNames(t)[facet], value: chosen?.label ?? '' });
  return <Chip label={label} onRemove={() => onChange({ [facet]: undefined })} />;
}

function Chip({ label, onRemove }: { label: string; onRemove(): void }): ReactNode {
  const { t } = useI18n();
  return (
    <button
      type="button"
      className={classes.chip}
      aria-label={t('Remove {label}', { label })}
      onClick={onRemove}
    >
      <span>{label}</span>
      <X size={12} />
    </button>
  );
}
