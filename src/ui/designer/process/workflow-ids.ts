import { useQuery } from '@tanstack/react-query';
import { limits } from '../../../core/limits.ts';
import { humanize } from '../../i18n/formats.ts';
import { useSession } from '../../session/session.ts';
import { freeName } from './edits/steps.ts';

const maxPages = 50;
const maxIdLength = 60;

interface TakenNames {
  ids?: ReadonlySet<string>;
  /** In lower case. */
  titles?: ReadonlySet<string>;
  error: Error | null;
}

/** The ids and titles of the tenant's workflows, retired ones and the host's included. The sets are undefined until they are known. */
export function useTakenNames(): TakenNames {
  const { documents } = useSession().client;
  const { data, error } = useQuery({
    queryKey: ['definitions', 'workflow ids'],
    async queryFn() {
      const ids = new Set<string>();
      const titles = new Set<string>();
      let cursor: string | undefined;
      for (let pages = 0; pages < maxPages; pages++) {
        const { items, nextCursor } = await documents.workflows({ cursor, limit: limits.maxPageSize });
        for (const { id, title, retiredAt } of items) {
          ids.add(id);
          if (!retiredAt) titles.add((title ?? humanize(id)).toLowerCase());
        }
        if (!nextCursor) break;
        cursor = nextCursor;
      }
      return { ids, titles };
    },
  });
  return { ...data, error };
}

/** An id that looks like the name, and that no workflow has. */
export function idFor(name: string, taken: ReadonlySet<string>): string {
  return freeName(slugOf(name), taken, '-');
}

/** Whether the id was made from this name, rather than chosen. */
export function isMadeFrom(id: string, name: string): boolean {
  return [id, id.replace(/-\d+$/, '')].includes(slugOf(name));
}

function slugOf(name: string): string {
  const plain = name.toLowerCase().replaceAll('ß', 'ss').normalize('NFKD').replace(/\p{M}/gu, '');
  return (
    plain
      .slice(0, maxIdLength)
      .match(/[a-z\d]+/g)
      ?.join('-') ?? 'workflow'
  );
}
