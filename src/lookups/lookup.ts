import { z } from 'zod';
import type { Actor } from '../core/identity.ts';
import { limits } from '../core/limits.ts';
import { functionSchema } from '../core/validation.ts';
import { localeFields } from '../forms/present/viewer.ts';

export type LookupValue = string | number;

export interface LookupItem {
  /** What the answer holds. */
  value: LookupValue;
  label: string;
  /** Shown beside the label in the picker. */
  description?: string;
}

interface LookupCall {
  tenant: string;
  /** The person who searches or answers. */
  actor: Actor;
  locale: string | undefined;
  /** Aborts when the engine stops waiting. */
  signal: AbortSignal;
}

type Awaitable<Value> = Value | Promise<Value>;
type HostItems = readonly (Omit<LookupItem, 'description'> & { description?: string | null })[];

/** A list of the host's own, from which people choose in the fields that name it with `ui:lookup`. */
export interface Lookup {
  /** Up to `limit` items that match what was typed, which may be nothing. `cursor` is an earlier `nextCursor`. */
  search(
    call: LookupCall & { text: string; cursor: string | undefined; limit: number },
  ): Awaitable<{ items: HostItems; nextCursor?: string | null }>;
  /** Those of the values that the person may choose. An answer with any other is refused. */
  find(call: LookupCall & { values: LookupValue[] }): Awaitable<HostItems>;
  /** Lets tenants' own forms use it. */
  openToTenants?: boolean;
}

export interface LookupQuery {
  search?: string;
  cursor?: string | null;
  /** 20 unless set, and 200 at most. */
  limit?: number;
  /** In place of a search: the items with these values, such as those of a draft. */
  values?: readonly LookupValue[];
  locale?: string;
}

export interface LookupPage {
  items: LookupItem[];
  nextCursor: string | null;
}

/** What the chosen values were called, by paths such as `lines[2].item`. */
export type Labels = Record<string, string>;

const shape = z.object({
  search: functionSchema(),
  find: functionSchema(),
  openToTenants: z.boolean().optional(),
});

export const lookupSchema: z.ZodType<Lookup> = z.custom<Lookup>(
  (given) => shape.safeParse(given).success,
  'must have the methods search and find, and may have a boolean openToTenants',
);

export const maxLookupValues = 1000;
export const lookupValueSchema = z.union([z.string().max(limits.maxIdLength), z.number()]);
export const lookupCursorSchema = z.string().max(1000).nullish();

export const lookupQueryFields = {
  search: z.string().trim().max(limits.maxIdLength).optional(),
  cursor: lookupCursorSchema,
  limit: z.int().min(1).max(limits.maxPageSize).optional(),
  values: z.array(lookupValueSchema).max(maxLookupValues).optional(),
  locale: localeFields.locale,
};
