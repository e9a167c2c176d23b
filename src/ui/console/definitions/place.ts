import { hrefOf, useRoute } from '../../navigation/route.ts';

export type Kind = 'workflows' | 'task-types' | 'forms' | 'calendar';
export type Owner = 'system' | 'tenant';

/** One definition, or one version of it. A tenant and the system may each have one of the same name. */
export interface Selection {
  name: string;
  scope?: Owner | 'code';
  version?: number;
}

export function ownerOf({ scope }: { scope: string }): Owner {
  return scope === 'system' ? 'system' : 'tenant';
}

export function ownerOption({ scope }: Selection): { scope: Owner | undefined } {
  return { scope: scope === 'code' ? undefined : scope };
}

export interface Place {
  selection: Selection | undefined;
  search: string;
  status: string;
  /** The list with its filters, and with that definition open. */
  hrefTo(selection: Selection | undefined, filters?: { search?: string; status?: string }): string;
}

/** Reads `#/definitions/<kind>/<name>?scope=…&version=…&search=…&status=…`. */
export function usePlace(kind: Kind): Place {
  const { path, params } = useRoute();
  const [search, status] = [params.get('search') ?? '', params.get('status') ?? ''];
  return {
    selection: path[1] === kind ? readSelection(path[2], params) : undefined,
    search,
    status,
    hrefTo: (selection, filters) => hrefFor([kind], selection, { search, status, ...filters }),
  };
}

export function readSelection(name: string | undefined, params: URLSearchParams): Selection | undefined {
  const scope = (['system', 'tenant', 'code'] as const).find((each) => each === params.get('scope'));
  const version = /^[1-9]\d{0,9}$/.test(params.get('version') ?? '')
    ? Number(params.get('version'))
    : undefined;
  return name === undefined ? undefined : { name, scope, version };
}

/** The editor is at `['publish', 'form']` and `['publish', 'workflow']`, and starts from the selection. */
export function hrefFor(path: string[], selection?: Selection, filters: Record<string, string> = {}): string {
  const params = { ...filters, scope: selection?.scope ?? '', version: String(selection?.version ?? '') };
  return hrefOf(
    ['definitions', ...path, selection?.name],
    Object.fromEntries(Object.entries(params).filter(([, value]) => value !== '')),
  );
}
