import { z } from 'zod';
import { BatonflowError } from '../../core/errors.ts';
import { type Identity, identitySchema, type Right, rights } from '../../core/identity.ts';
import { functionSchema, idSchema } from '../../core/validation.ts';

export type Claims = Record<string, unknown>;

/** Each is a claim's name, such as `https://example.com/roles`, or a dotted path, such as `realm_access.roles`. */
export interface ClaimPaths {
  /** `tenant` unless set. */
  tenant?: string;
  /** `sub` unless set. */
  userId?: string;
  /** `roles` unless set. */
  roles?: string;
  /** None unless set. A list, or words with spaces between as in `scope`. What is not a right is ignored. */
  rights?: string;
}

type Mapped = Partial<Identity> | null | undefined;

/** How a provider's claims become an identity. Where nothing here gives rights, everyone has `tasks:work`. */
export interface ClaimMapping {
  /** A function that gives nothing refuses the person. */
  claims?: ClaimPaths | ((claims: Claims) => Mapped | Promise<Mapped>);
  /** Everyone's tenant, in place of a claim. */
  tenant?: string;
  /** What everyone may do. */
  rights?: readonly Right[];
  /** What the holders of a role may do besides. */
  rightsByRole?: Record<string, readonly Right[]>;
}

const path = z.string().min(1).optional();
const pathsSchema = z.strictObject({ tenant: path, userId: path, roles: path, rights: path });
const rightsSchema = z.array(z.enum(rights));

export const mappingFields = {
  claims: z.union([pathsSchema, functionSchema<Exclude<ClaimMapping['claims'], ClaimPaths>>()]).optional(),
  tenant: idSchema.optional(),
  rights: rightsSchema.optional(),
  rightsByRole: z.record(idSchema, rightsSchema).optional(),
} as const;

export function checkMapping({ tenant, claims }: ClaimMapping, context: z.RefinementCtx): void {
  if (tenant !== undefined && typeof claims === 'object' && claims.tenant !== undefined)
    context.addIssue('takes tenant or claims.tenant, not both');
}

/** Throws `unauthenticated`, with a reason that the person may be shown. */
export async function identityFrom(claims: Claims, mapping: ClaimMapping): Promise<Identity> {
  const { claims: how = {}, rightsByRole = {} } = mapping;
  const mapped = typeof how === 'function' ? await how(claims) : readPaths(claims, how);
  if (!mapped) throw new BatonflowError('unauthenticated', 'This account has no access here.');
  const parsed = identitySchema.safeParse({ ...mapped, tenant: mapping.tenant ?? mapped.tenant });
  if (!parsed.success) {
    const field = parsed.error.issues[0]?.path[0] as keyof ClaimPaths;
    const place = typeof how === 'function' ? '' : ` in the claim "${how[field] ?? defaultPaths[field]}"`;
    throw new BatonflowError('unauthenticated', `The identity provider gave no valid ${field}${place}.`);
  }
  const { roles, rights: claimed } = parsed.data;
  // A function that looks rights up and finds none has not left them to the default.
  const givesRights = 'rights' in mapped || mapping.rightsByRole !== undefined;
  const common: readonly Right[] = mapping.rights ?? (givesRights ? [] : ['tasks:work']);
  const byRole = roles.flatMap((role) => (Object.hasOwn(rightsByRole, role) && rightsByRole[role]) || []);
  return { ...parsed.data, rights: [...new Set([...common, ...claimed, ...byRole])] };
}

/** Whether `claims` has all that the mapping reads. What a function reads cannot be known. */
export function hasEveryClaim(claims: Claims, { claims: how = {}, tenant }: ClaimMapping): boolean {
  if (typeof how === 'function') return false;
  const paths = { ...defaultPaths, ...how, ...(tenant !== undefined && { tenant: undefined }) };
  return Object.values(paths).every((name) => name === undefined || claimAt(claims, name) !== undefined);
}

const defaultPaths = { tenant: 'tenant', userId: 'sub', roles: 'roles', rights: undefined } as const;

function readPaths(claims: Claims, paths: ClaimPaths): Partial<Record<keyof Identity, unknown>> {
  const read = (field: 'tenant' | 'userId' | 'roles'): unknown =>
    claimAt(claims, paths[field] ?? defaultPaths[field]);
  const asId = (value: unknown): unknown => (Number.isSafeInteger(value) ? String(value) : value);
  const wordsAt = (name: string): string[] => [claimAt(claims, name)].flat().join(' ').split(/\s+/);
  const words = paths.rights === undefined ? undefined : wordsAt(paths.rights);
  return {
    tenant: asId(read('tenant')),
    userId: asId(read('userId')),
    // A role's name may hold spaces, so a lone text is one role.
    roles: [read('roles') || []].flat().map(asId),
    ...(words && { rights: rights.filter((right) => words.includes(right)) }),
  };
}

/** A name may itself hold dots, so at each level the longest name that fits is taken. */
function claimAt(value: unknown, path: string): unknown {
  if (typeof value !== 'object' || value === null) return undefined;
  if (Object.hasOwn(value, path)) return (value as Claims)[path];
  for (let dot = path.lastIndexOf('.'); dot > 0; dot = path.lastIndexOf('.', dot - 1)) {
    const name = path.slice(0, dot);
    if (Object.hasOwn(value, name)) return claimAt((value as Claims)[name], path.slice(dot + 1));
  }
  return undefined;
}
