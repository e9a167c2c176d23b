import { z } from 'zod';
import { groupBy } from '../core/collections.ts';
import { foldText } from '../core/text.ts';
import { check, functionSchema, idSchema } from '../core/validation.ts';

export interface Person {
  userId: string;
  name?: string;
  /** Shown beside the name. */
  title?: string;
  roles?: readonly string[];
  email?: string;
  locale?: string;
  timeZone?: string;
  /** The user id of the person whom they report to. */
  manager?: string | null;
  /** What a task's `eligibleIf` reads, such as an approval limit. */
  attributes?: Record<string, unknown> | null;
  /** False for someone without the right `tasks:work`, to whom no work is then handed. */
  canAnswer?: boolean;
}

type Awaitable<Value> = Value | Promise<Value>;

/** The host's source of a tenant's people. It is never asked during a run's transition. */
export interface Directory {
  /** Returns null or undefined for an unknown person. */
  find(tenant: string, userId: string): Awaitable<Person | null | undefined>;
  holdersOf(tenant: string, role: string): Awaitable<readonly Person[]>;
  /** For pickers: up to `limit` people who match what was typed. */
  search(tenant: string, text: string, limit: number): Awaitable<readonly Person[]>;
  /** For the designer: the tenant's roles. Without it, it offers those of the people whom an empty search finds. */
  roles?(tenant: string): Awaitable<readonly string[]>;
}

const methods = z.object({ find: functionSchema(), holdersOf: functionSchema(), search: functionSchema() });

export const directorySchema: z.ZodType<Directory> = z.custom<Directory>(
  (given) => methods.safeParse(given).success,
  'must have the methods find, holdersOf and search',
);

const optionalText = z
  .string()
  .nullish()
  .transform((text) => text ?? undefined);

/** Other fields are dropped, so that a host can return its own user records. */
export const personSchema = z.object({
  userId: idSchema,
  name: optionalText,
  title: optionalText,
  roles: z.array(idSchema).default([]),
  email: optionalText,
  locale: optionalText,
  timeZone: optionalText,
  // Such a record may use these names for something else, which then counts as missing.
  manager: idSchema.optional().catch(undefined),
  attributes: z.record(z.string(), z.unknown()).optional().catch(undefined),
  canAnswer: z.boolean().optional().catch(undefined),
});

/** For a list that was written for Batonflow, where a wrong value is a mistake. */
export const deciderFields = {
  manager: idSchema.nullish(),
  attributes: z.record(z.string(), z.unknown()).nullish(),
};

/** A directory of a fixed list, for small teams, demos and tests. */
export function directoryOf(people: readonly (Person & { tenant: string })[]): Directory {
  const listSchema = z.array(personSchema.extend({ tenant: idSchema, ...deciderFields }));
  const checked = check(listSchema, people, 'invalid_configuration', 'The list of people');
  const byTenant = groupBy(checked, ({ tenant }) => tenant);
  const peopleOf = (tenant: string): typeof checked => byTenant.get(tenant) ?? [];
  return {
    find: (tenant, userId) => peopleOf(tenant).find((person) => person.userId === userId),
    holdersOf: (tenant, role) => peopleOf(tenant).filter(({ roles }) => roles.includes(role)),
    roles: (tenant) => [...new Set(peopleOf(tenant).flatMap(({ roles }) => roles))],
    search: (tenant, text, limit) =>
      peopleOf(tenant)
        .filter(({ name, userId }) => foldText(`${name ?? ''} ${userId}`).includes(foldText(text)))
        .slice(0, limit),
  };
}
