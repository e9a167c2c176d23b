import { useQuery } from '@tanstack/react-query';
import { useMemo } from 'react';
import type { DesignCatalog } from '../../documents/design-catalog.ts';
import type { Form } from '../../forms/form.ts';
import { lookupFieldAt } from '../../lookups/fields.ts';
import type { OpenOperation } from '../../services/open-operations.ts';
import type { FormBackend } from '../common/values/form-backend.ts';
import { humanize } from '../i18n/formats.ts';
import { useSession } from '../session/session.ts';

/** What the tenant's definitions can use, each with the name that screens show. */
export interface Catalog extends Omit<DesignCatalog, 'operations' | 'policies' | 'lookups' | 'roles'> {
  operations: (OpenOperation & { title: string })[];
  policies: (DesignCatalog['policies'][number] & { title: string })[];
  lookups: { name: string; label: string }[];
  roles: { id: string; label: string }[];
  /** The lists are empty while it is true, and after an error. */
  isLoading: boolean;
  error: Error | null;
}

const staleMs = 60_000;

const unread: DesignCatalog = {
  operations: [],
  taskTypes: [],
  policies: [],
  lookups: [],
  roles: [],
  attributes: [],
  timeZone: 'UTC',
  has: { directory: false, managers: false, encryption: false, files: true, mail: false },
  isComplete: false,
};

/** Any number of components may call it: they share one request. */
export function useCatalog(): Catalog {
  const { client, me, may } = useSession();
  const { data, isLoading, error } = useQuery({
    queryKey: ['definitions', 'catalog'],
    queryFn: () => client.documents.catalog(),
    enabled: may('documents:publish', 'tasks:configure'),
    staleTime: staleMs,
  });
  return useMemo((): Catalog => {
    const { operations, policies, lookups, roles, has, ...rest } = data ?? unread;
    return {
      ...rest,
      operations: operations.map((each) => ({ ...each, title: each.title ?? titleOf(each.id) })),
      policies: policies.map((each) => ({ ...each, title: each.title ?? humanize(each.name) })),
      lookups: lookups.map(({ name }) => ({ name, label: humanize(name) })),
      roles: roles.map((id) => ({ id, label: humanize(id) })),
      has: { ...has, directory: me.hasDirectory },
      isLoading,
      error,
    };
  }, [data, isLoading, error, me]);
}

function titleOf(operationId: string): string {
  return operationId.split('.').map(humanize).join(': ');
}

/** For the `BackendContext` of a form that is not published, so that its look-ups search the real lists. */
export function usePreviewBackend(form: Form): FormBackend {
  const { documents } = useSession().client;
  return useMemo(
    (): FormBackend => ({
      key: ['definitions', 'preview', form.uiSchema],
      async lookup(path, query) {
        const field = lookupFieldAt(form, path);
        if (!field) return { items: [], nextCursor: null };
        const page = await documents.lookup(field.name, query);
        return { ...page, items: page.items.map((item) => ({ ...item, value: field.convert(item.value) })) };
      },
    }),
    [documents, form],
  );
}
