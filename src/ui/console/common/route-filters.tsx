import { Button } from '@mantine/core';
import { useDebouncedCallback, useDidUpdate } from '@mantine/hooks';
import { ListFilter } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import { DateInput } from '../../common/inputs/date-input.tsx';
import { SearchInput } from '../../common/inputs/search-input.tsx';
import { OptionalSelect } from '../../common/inputs/select.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { hrefOf, navigate, readRoute } from '../../navigation/route.ts';
import { useShortcuts } from '../../navigation/shortcuts.tsx';
import { useWorkflowTitles } from '../../runs/queries.ts';

// Filters that are kept in the route's parameters, which are named after the API's conditions.

/** Blank texts and invalid instants are left out. */
export function readFilters<Name extends string>(
  params: URLSearchParams,
  texts: readonly Name[],
  instants: readonly Name[],
): Partial<Record<Name, string>> {
  const values = [
    ...texts.map((name) => [name, params.get(name)?.trim()]),
    ...instants.map((name) => [name, new Date(params.get(name) ?? Number.NaN).toJSON()]),
  ];
  return Object.fromEntries(values.filter(([, value]) => value));
}

export function setFilter(name: string, value: string | null | undefined): void {
  const { path, params } = readRoute(location.hash);
  if (value) params.set(name, value);
  else params.delete(name);
  navigate(hrefOf(path, params), { replace: true });
}

interface FilterProps<Value = string> {
  name: string;
  label: string;
  value: Value | undefined;
  className?: string;
}

/** The screen's main search, or with another `name` a labelled field for words. */
export function WordsFilter({
  name,
  label,
  value = '',
  ...props
}: FilterProps & { placeholder?: string; flex?: string }): ReactNode {
  const { t } = useI18n();
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState(value);
  const apply = useDebouncedCallback((text: string) => setFilter(name, text.trim()), 250);
  useDidUpdate(() => {
    if (!apply.isPending() && value !== typed.trim()) setTyped(value);
  }, [value]);
  const isMain = name === 'search';
  useShortcuts(isMain ? [{ key: '/', label: t('Search'), run: () => input.current?.focus() }] : []);
  return (
    <SearchInput
      ref={input}
      {...(isMain ? { size: 'xs', 'aria-label': label } : { label })}
      {...props}
      value={typed}
      onChange={({ currentTarget }) => {
        setTyped(currentTarget.value);
        apply(currentTarget.value);
      }}
      onBlur={() => apply.flush()}
    />
  );
}

export function WorkflowFilter({ value }: { value: string | undefined }): ReactNode {
  const { t } = useI18n();
  const titles = useWorkflowTitles();
  const ids = new Set([...titles.keys(), ...(value ? [value] : [])]);
  return (
    <OptionalSelect
      label={t('Workflow')}
      emptyLabel={t('Any workflow')}
      value={value}
      onChange={(id) => setFilter('workflow', id)}
      options={Array.from(ids, (id) => ({ value: id, label: titles.get(id) ?? humanize(id) }))}
    />
  );
}

export function TimeFilter({ name, value, ...props }: FilterProps<Date | string>): ReactNode {
  return (
    <DateInput
      {...props}
      type="datetime-local"
      value={toLocalText(value)}
      onChange={(text) => setFilter(name, new Date(text).toJSON())}
    />
  );
}

/** Formats an instant for a `datetime-local` input. */
function toLocalText(instant: Date | string | undefined): string {
  if (!instant) return '';
  const date = new Date(instant);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

interface FiltersButtonProps {
  /** How many of the folded filters are set. */
  count: number;
  isOpen: boolean;
  onChange(isOpen: boolean): void;
}

export function FiltersButton({ count, isOpen, onChange }: FiltersButtonProps): ReactNode {
  const { t } = useI18n();
  return (
    <Button
      size="xs"
      variant={count > 0 ? 'light' : 'default'}
      leftSection={<ListFilter size={14} />}
      aria-expanded={isOpen}
      onClick={() => onChange(!isOpen)}
    >
      {count > 0 ? t('Filters ({count})', { count }) : t('Filters')}
    </Button>
  );
}
