import type { Client } from '../../../client/client.ts';
import type { Page, PageOptions } from '../../../client/types.ts';
import { limits } from '../../../core/limits.ts';
import { idSchema, isName } from '../../../core/validation.ts';
import type { DefinitionKind } from '../../../documents/definition-drafts.ts';
import { maxSearchLength } from '../../common/inputs/search-input.tsx';

/**
 * Whether there is such a definition, retired or not. It looks in the lists, since a read of something missing is a
 * 404, which the browser logs as an error in the host's console.
 */
export async function exists(
  client: Client,
  kind: DefinitionKind,
  name: string,
  scope?: 'system' | 'tenant',
): Promise<boolean> {
  if (kind !== 'workflow') {
    if (!idSchema.safeParse(name).success) return false;
    const api = kind === 'form' ? client.forms : client.approvalPolicies;
    const search = name.slice(0, maxSearchLength);
    return isListed<{ name: string }>(
      (page) => api.list({ ...page, scope, search }),
      (each) => each.name === name,
    );
  }
  if (!isName(name)) return false;
  if (scope === 'tenant') return (await client.documents.list({ id: name, limit: 1 })).items.length > 0;
  // This list has only the version that comes first, so a system document that is overridden does not count.
  return isListed(
    (page) => client.documents.workflows(page),
    ({ id, source }) => id === name && (!scope || source === scope),
  );
}

async function isListed<Item>(
  list: (page: PageOptions) => Promise<Page<Item>>,
  matches: (item: Item) => boolean,
): Promise<boolean> {
  let cursor: string | undefined;
  do {
    const { items, nextCursor } = await list({ cursor, limit: limits.maxPageSize });
    if (items.some(matches)) return true;
    cursor = nextCursor ?? undefined;
  } while (cursor);
  return false;
}
