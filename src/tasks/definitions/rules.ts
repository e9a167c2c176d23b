import type { FieldIssue } from '../../core/errors.ts';
import type { ParsedRules } from '../workflow/request.ts';

// A task's rules come from its request, or else from the tenant's definition, or else from the system's.

type Defaulted =
  'quorum' | 'veto' | 'exclude' | 'watchers' | 'showToRequester' | 'delegable' | 'remindAfter' | 'escalate';

export type EffectiveRules = Required<Pick<ParsedRules, Defaulted>> &
  Pick<ParsedRules, 'excludeRequester' | 'expireAfter'> & { eligibleIf: string[] };

interface RuleSources {
  request: ParsedRules;
  /** Of the definition that applies, which may be the system's. */
  definition: ParsedRules;
  /** Undefined if the type is the tenant's alone. */
  system: ParsedRules | undefined;
  /** Whether a tenant wrote the request. */
  byTenant: boolean;
}

/** Only the host's own workflow can loosen a safety rule of the system's definition. Exclusions always add up. */
export function effectiveRules({ request, byTenant, ...definitions }: RuleSources): EffectiveRules {
  const { system = {} } = definitions;
  // A tenant's definition may be older than the system's.
  const definition = { ...definitions.definition };
  for (const { path } of loosenedRules(definition, definitions.system))
    delete definition[path as keyof ParsedRules];
  const given = <Name extends keyof ParsedRules>(name: Name): ParsedRules[Name] =>
    request[name] ?? definition[name] ?? system[name];
  const floor = <Name extends keyof ParsedRules>(name: Name): ParsedRules[Name] | undefined =>
    byTenant || request[name] === undefined ? system[name] : undefined;
  return {
    quorum: Math.max(given('quorum') ?? 1, floor('quorum') ?? 1),
    veto: floor('veto') || (given('veto') ?? true),
    exclude: [...new Set([request, definition, system].flatMap(({ exclude = [] }) => exclude))],
    excludeRequester: floor('excludeRequester') || given('excludeRequester'),
    eligibleIf: [...new Set([floor('eligibleIf'), given('eligibleIf')])].filter((each) => each !== undefined),
    delegable: (floor('delegable') ?? true) && (given('delegable') ?? true),
    watchers: given('watchers') ?? [],
    showToRequester: given('showToRequester') ?? false,
    remindAfter: given('remindAfter') ?? [],
    escalate: given('escalate') ?? [],
    expireAfter: given('expireAfter'),
  };
}

/** The rules among a tenant's that would have no effect, since the system's definition is stricter, if only by default. */
export function loosenedRules(
  own: Partial<Record<keyof ParsedRules, unknown>>,
  system: ParsedRules | undefined,
): FieldIssue[] {
  if (!system) return [];
  const { quorum = 1, veto = true, excludeRequester = true, delegable = true } = system;
  const floors = { quorum, veto, excludeRequester, delegable };
  const isLooser = {
    quorum: typeof own.quorum === 'number' && own.quorum < quorum,
    veto: own.veto === false && veto,
    excludeRequester: own.excludeRequester === false && excludeRequester,
    delegable: own.delegable === true && !delegable,
  };
  return (Object.keys(isLooser) as (keyof typeof isLooser)[])
    .filter((name) => isLooser[name])
    .map((path) => ({
      path,
      message: `cannot loosen the system's definition of this type, in which it is ${floors[path]}. Leave it out`,
    }));
}
