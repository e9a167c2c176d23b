import { z } from 'zod';
import { allFinished } from '../core/async.ts';
import { groupBy } from '../core/collections.ts';
import { BatonflowError, type FieldIssue, formatPath, quote } from '../core/errors.ts';
import { FairSemaphore } from '../core/fair-semaphore.ts';
import type { Fallbacks } from '../core/fallbacks.ts';
import type { Caller } from '../core/identity.ts';
import { timeBudgets } from '../core/limits.ts';
import { truncateText } from '../core/text.ts';
import { withinBudget } from '../core/user-code.ts';
import { check } from '../core/validation.ts';
import type { Form, Path } from '../forms/form.ts';
import { type ChosenValue, chosenValuesIn, lookupFieldAt } from './fields.ts';
import {
  type Labels,
  type Lookup,
  type LookupItem,
  type LookupPage,
  type LookupQuery,
  type LookupValue,
  lookupCursorSchema,
  lookupQueryFields,
  lookupValueSchema,
  maxLookupValues,
} from './lookup.ts';

/** Who uses a form's look-ups. */
export interface LookupUse {
  caller: Pick<Caller, 'tenant' | 'actor'>;
  /** As the caller sees it. */
  form: Form;
  /** Whether a tenant wrote the form. */
  byTenant: boolean;
  locale?: string;
}

export interface CheckedLookups {
  issues: FieldIssue[];
  labels: Labels;
}

type Reporter = { fallbacks: Fallbacks };
type Call = Omit<Parameters<Lookup['find']>[0], 'values'>;

const maxCallsAtOnce = 16;
const maxLabelLength = 500;
const defaultLimit = 20;

const querySchema = z
  .strictObject(lookupQueryFields)
  .refine(({ values, search, cursor }) => !values || !(search || cursor), {
    path: ['values'],
    error: 'must not be given beside search or cursor',
  });

const shownText = z.string().transform((text) => truncateText(text, maxLabelLength));

/** Other fields are dropped, so that a host can return its own records. */
const itemsSchema = z.array(
  z
    .object({ value: lookupValueSchema, label: shownText, description: shownText.nullish() })
    .transform(({ description, ...item }): LookupItem => (description ? { ...item, description } : item)),
);
const foundSchema = z.array(z.unknown()).max(maxLookupValues).pipe(itemsSchema);

/**
 * The host's look-ups. Call them outside any transaction. One that fails, answers badly or runs out of time throws
 * `lookup_unavailable`.
 */
export class Lookups {
  readonly #byName: ReadonlyMap<string, Lookup>;
  /** By tenant and look-up, so that a slow one holds up no other. */
  readonly #calls = new FairSemaphore({ perOwner: maxCallsAtOnce });

  constructor(lookups: Record<string, Lookup>) {
    this.#byName = new Map(Object.entries(lookups));
  }

  /** Those that a tenant's form, or else one of the host's, may name. */
  namesFor(byTenant: boolean): string[] {
    return [...this.#byName].filter(([, each]) => !byTenant || each.openToTenants).map(([name]) => name);
  }

  /** A page of the choices for the field at `path`. */
  async search(db: Reporter, use: LookupUse, path: Path, given: LookupQuery = {}): Promise<LookupPage> {
    const query = check(querySchema, given, 'invalid_argument', 'The query of the look-up');
    const { search: text = '', cursor, limit = defaultLimit, values, locale = use.locale } = query;
    const field = lookupFieldAt(use.form, path);
    if (!field || (field.isFixed && !values)) throw noLookupAt(path);
    const { name, convert } = field;
    const pageSchema = z.object({
      items: z.array(z.unknown()).max(limit).pipe(itemsSchema),
      nextCursor: lookupCursorSchema,
    });
    const page = values
      ? { items: await this.#find(db, { ...use, locale }, name, values.map(convert)), nextCursor: null }
      : await this.#ask(db, { ...use, locale }, name, pageSchema, (lookup, call) =>
          lookup.search({ ...call, text, cursor: cursor || undefined, limit }),
        );
    return {
      items: page.items.map((item) => ({ ...item, value: convert(item.value) })),
      nextCursor: page.nextCursor || null,
    };
  }

  /** Checks the values in the look-up fields of a valid answer, with one call to each look-up. */
  check(db: Reporter, use: LookupUse, data: unknown): Promise<CheckedLookups> {
    return this.checkValues(db, use, chosenValuesIn(use.form, data));
  }

  async checkValues(db: Reporter, use: LookupUse, chosen: ChosenValue[]): Promise<CheckedLookups> {
    if (chosen.length > maxLookupValues) {
      const message = `holds more than ${maxLookupValues} values that are chosen from look-ups`;
      return { issues: [{ path: '', message }], labels: {} };
    }
    const found = new Map(
      await allFinished(
        Array.from(
          groupBy(chosen, ({ field }) => field.name),
          async ([name, ofLookup]) => {
            const values = ofLookup.map(({ value }) => value);
            const items = await this.#find(db, use, name, values);
            return [name, new Map(items.map(({ value, label }) => [String(value), label]))] as const;
          },
        ),
      ),
    );
    const { issues, labels }: CheckedLookups = { issues: [], labels: {} };
    for (const { path, value, field } of chosen) {
      const label = found.get(field.name)?.get(String(value));
      if (label !== undefined) labels[formatPath(path)] = label;
      // No one could correct a value that the form supplies.
      else if (!field.isFixed) issues.push({ path: formatPath(path), message: 'is not one of the choices' });
    }
    return { issues, labels };
  }

  async #find(db: Reporter, use: LookupUse, name: string, given: LookupValue[]): Promise<LookupItem[]> {
    if (given.length === 0) return [];
    const values = [...new Set(given)];
    const wanted = new Set(values.map(String));
    const items = await this.#ask(db, use, name, foundSchema, (lookup, call) =>
      lookup.find({ ...call, values }),
    );
    return items.filter(({ value }) => wanted.has(String(value)));
  }

  /** The wait for a slot counts towards the budget. */
  async #ask<Result>(
    { fallbacks }: Reporter,
    { caller: { tenant, actor }, byTenant, locale }: LookupUse,
    name: string,
    schema: z.ZodType<Result, unknown>,
    ask: (lookup: Lookup, call: Call) => unknown,
  ): Promise<Result> {
    const lookup = this.#byName.get(name);
    if (lookup && byTenant && !lookup.openToTenants)
      throw new BatonflowError('forbidden', `The look-up "${name}" is not open to tenants' forms.`);
    const controller = new AbortController();
    const { signal } = controller;
    const inTime = (work: Promise<unknown>): Promise<unknown> =>
      withinBudget(timeBudgets.lookupMs, work, `The look-up "${name}"`);
    try {
      if (!lookup) throw new Error('This process has no such look-up. Add it to the option lookups.');
      const call = async (): Promise<unknown> => ask(lookup, { tenant, actor: { ...actor }, locale, signal });
      // A call that never answers gives up its slot too, or the tenant could not recover.
      const answer = await inTime(
        this.#calls.run(`${name} ${tenant}`, async () => signal.aborted || inTime(call())),
      );
      return check(schema, answer, 'invalid_configuration', `The answer of the look-up "${name}"`);
    } catch (cause) {
      controller.abort();
      const warning = 'A look-up failed, so searches and answers that need it are refused';
      fallbacks.warn('lookup_unavailable', { tenant, lookup: name, err: cause }, warning);
      const message = `The look-up "${name}" gave no usable answer, and nothing was changed. Try again in a moment.`;
      throw new BatonflowError('lookup_unavailable', message, { cause });
    }
  }
}

/** The same for a field that is hidden as for one that does not exist. */
export function noLookupAt(path: Path): BatonflowError {
  return new BatonflowError(
    'invalid_argument',
    `The form has no field ${quote(formatPath(path))} in which you can choose from a look-up.`,
  );
}
