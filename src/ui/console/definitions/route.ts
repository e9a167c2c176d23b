import type { Right } from '../../../client/types.ts';
import type { Translator } from '../../i18n/i18n.tsx';
import { hrefOf, useNavigate, useRoute } from '../../navigation/route.ts';
import type { UserSession } from '../../session/session.ts';

export type DefinitionKind = 'workflows' | 'policies' | 'task-types' | 'forms' | 'calendar';
export type Owner = 'system' | 'tenant';

/** One definition, or one version of it. A tenant and the system may each have one of the same name. */
export interface DefinitionRef {
  name: string;
  scope?: Owner | 'code';
  version?: number;
}

export function ownerOf({ scope }: { scope: string }): Owner {
  return scope === 'system' ? 'system' : 'tenant';
}

/** A reference without a scope matches either scope. */
export function refersTo(reference: DefinitionRef | undefined, name: string, owner: Owner): boolean {
  return reference?.name === name && (reference.scope ?? owner) === owner;
}

export function ownerOption({ scope }: DefinitionRef): { scope: Owner | undefined } {
  return { scope: scope === 'code' ? undefined : scope };
}

type Filters = { search?: string; status?: string };

interface DefinitionsRoute extends Required<Filters> {
  selection: DefinitionRef | undefined;
  /** The address of the list with its filters, and with that definition open. */
  hrefTo(selection: DefinitionRef | undefined): string;
  setFilters(changes: Filters): void;
}

/** Reads `#/definitions/<kind>/<name>?scope=…&version=…&search=…&status=…`. */
export function useDefinitionsRoute(kind: DefinitionKind): DefinitionsRoute {
  const { path, params } = useRoute();
  const navigate = useNavigate();
  const selection = path[1] === kind ? readSelection(path[2], params) : undefined;
  const filters = { search: params.get('search') ?? '', status: params.get('status') ?? '' };
  return {
    ...filters,
    selection,
    hrefTo: (other) => definitionHref([kind], other, filters),
    setFilters: (changes) =>
      navigate(definitionHref([kind], selection, { ...filters, ...changes }), { replace: true }),
  };
}

export function readSelection(name: string | undefined, params: URLSearchParams): DefinitionRef | undefined {
  const scope = (['system', 'tenant', 'code'] as const).find((each) => each === params.get('scope'));
  const digits = params.get('version')?.match(/^[1-9]\d{0,9}$/)?.[0];
  return name === undefined ? undefined : { name, scope, version: digits ? Number(digits) : undefined };
}

/** The editor is at `['publish', 'form']`, or `'workflow'` or `'policy'`, and starts from the selection. */
export function definitionHref(path: string[], selection?: DefinitionRef, filters: Filters = {}): string {
  return hrefOf(['definitions', ...path, selection?.name], {
    search: filters.search || undefined,
    status: filters.status || undefined,
    scope: selection?.scope,
    version: selection?.version?.toString(),
  });
}

/** What the designer edits, the list that shows it, and the right to publish it. */
export const designed = [
  { kind: 'workflow', list: 'workflows', right: 'documents:publish' },
  { kind: 'policy', list: 'policies', right: 'documents:publish' },
  { kind: 'form', list: 'forms', right: 'tasks:configure' },
] as const;

interface KindTab {
  kind: DefinitionKind;
  label(t: Translator): string;
  /** Any one of these rights shows the tab. */
  rights: Right[];
}

const kinds: KindTab[] = [
  { kind: 'workflows', label: (t) => t('Workflows'), rights: ['documents:publish', 'runs:operate'] },
  { kind: 'policies', label: (t) => t('Policies'), rights: ['documents:publish', 'tasks:admin'] },
  { kind: 'task-types', label: (t) => t('Task types'), rights: ['tasks:configure', 'tasks:admin'] },
  { kind: 'forms', label: (t) => t('Forms'), rights: ['tasks:configure', 'tasks:admin'] },
  { kind: 'calendar', label: (t) => t('Calendar'), rights: ['tasks:configure', 'tasks:admin'] },
];

export function kindsFor({ may }: UserSession): KindTab[] {
  return kinds.filter(({ rights }) => may(...rights));
}
