import { Button } from '@mantine/core';
import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import { useNames } from '../../session/session.ts';
import { priorityNames } from '../../task/labels.ts';
import classes from '../inbox.module.css';
import { type Facet, facets, isFiltered, type ListQuery, noFilters } from '../inbox-route.ts';
import { dueNames, facetNames, groupingNames, orderNames, statusNames } from '../labels.ts';
import { defaultOrderOf } from '../views.ts';
import type { QueryProps } from './filter-fields.tsx';
import { useFacet } from './use-facet.ts';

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
