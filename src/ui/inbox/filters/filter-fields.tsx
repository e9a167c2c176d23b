import { Checkbox, Group, Popover, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Priority, TaskStatus } from '../../../client/resources/tasks.ts';
import { priorities, taskStatuses } from '../../../tasks/task.ts';
import { errorMessage } from '../../common/feedback/notice.tsx';
import type { PopupProps } from '../../common/inputs/lazy-popup.tsx';
import { PersonPicker } from '../../common/inputs/person-picker.tsx';
import { OptionalSelect, Select } from '../../common/inputs/select.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { priorityNames } from '../../task/labels.ts';
import classes from '../inbox.module.css';
import { dueFilters, type Facet, facets, type ListQuery } from '../inbox-route.ts';
import { dueNames, facetNames, groupingNames, orderNames, statusNames } from '../labels.ts';
import { openStatuses, views } from '../views.ts';
import { useFacet } from './use-facet.ts';

export interface QueryProps {
  query: ListQuery;
  onChange(changes: Partial<ListQuery>): void;
}

export function FilterPopup({ children, ...props }: QueryProps & PopupProps): ReactNode {
  return (
    <Options button={children} width={360}>
      <FilterFields {...props} />
    </Options>
  );
}

export function ArrangementPopup({ children, ...props }: QueryProps & PopupProps): ReactNode {
  return (
    <Options button={children} width={240}>
      <ArrangementFields {...props} />
    </Options>
  );
}

function Options({
  button,
  width,
  children,
}: {
  button: ReactNode;
  width: number;
  children: ReactNode;
}): ReactNode {
  return (
    <Popover position="bottom-end" width={width} shadow="md" trapFocus returnFocus>
      <Popover.Target>{button}</Popover.Target>
      <Popover.Dropdown className={classes.options}>
        <Stack gap="sm">{children}</Stack>
      </Popover.Dropdown>
    </Popover>
  );
}

function FilterFields({ query, onChange }: QueryProps): ReactNode {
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

function ArrangementFields({ query, onChange }: QueryProps): ReactNode {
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
