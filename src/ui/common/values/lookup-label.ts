import { type QueryClient, useQuery, useQueryClient } from '@tanstack/react-query';
import { use } from 'react';
import type { Path } from '../../../forms/form.ts';
import { memoize } from '../../../forms/json.ts';
import type { LookupItem, LookupPage, LookupValue } from '../../../lookups/lookup.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { BackendContext, type FormBackend } from './form-backend.ts';

/** A field that chooses from the look-up of this name. */
export interface LookupSource {
  name: string;
  path: Path;
}

interface Batch {
  values: LookupValue[];
  page: Promise<LookupPage | undefined>;
}

const maxBatch = 200;
const batchesIn = memoize((_: QueryClient) => new Map<string, Batch>());

const keyOf = (backend: FormBackend, name: string, locale: string, value?: LookupValue): unknown[] => [
  'lookup label',
  backend.key,
  name,
  locale,
  String(value),
];

/** What the host calls a value, or else the value itself. Undefined while it is being asked. */
export function useLookupLabel(
  { name, path }: LookupSource,
  value: LookupValue | undefined,
): string | undefined {
  const backend = use(BackendContext);
  const cache = useQueryClient();
  const { locale } = useI18n().format;

  /** All the rows that appear together share one request. */
  function join(wanted: LookupValue): Batch {
    const batches = batchesIn(cache);
    const key = JSON.stringify(keyOf(backend, name, locale));
    let batch = batches.get(key);
    if (!batch || batch.values.length === maxBatch) {
      const values: LookupValue[] = [];
      const page = new Promise((resume) => setTimeout(resume)).then(() => {
        batches.delete(key);
        return backend.lookup?.(path, { values, locale });
      });
      batch = { values, page };
      batches.set(key, batch);
    }
    batch.values.push(wanted);
    return batch;
  }

  const { data, isLoading } = useQuery({
    queryKey: keyOf(backend, name, locale, value),
    async queryFn() {
      const page = await join(value as LookupValue).page;
      return page?.items.find((item) => String(item.value) === String(value))?.label ?? null;
    },
    enabled: value !== undefined && !!backend.lookup,
    staleTime: ({ state }) => (state.data ? 'static' : 0),
  });
  return value === undefined || isLoading ? undefined : (data ?? String(value));
}

/** Returns a function that notes the label of a choice, so that it need not be asked for. */
export function useRememberLabel({ name }: LookupSource): (item: LookupItem) => void {
  const backend = use(BackendContext);
  const cache = useQueryClient();
  const { locale } = useI18n().format;
  return ({ value, label }) => void cache.setQueryData(keyOf(backend, name, locale, value), label);
}
