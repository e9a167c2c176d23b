import { z } from 'zod';
import { BatonflowError, quote } from '../../core/errors.ts';
import type { Fallbacks } from '../../core/fallbacks.ts';
import { limits } from '../../core/limits.ts';
import { truncateText } from '../../core/text.ts';
import { check, isPlainObject } from '../../core/validation.ts';
import { decode, type Encoded } from '../../database/codec.ts';
import { inRuns, type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import type { Workflow } from '../../workflow/define-workflow.ts';

// The few texts and numbers that a workflow takes from its input, and their index.

export type Attributes = Record<string, string | number>;

export const maxAttributes = 10;

export const attributeNameSchema: z.ZodString = z
  .string()
  .regex(/^[A-Za-z][\w.-]{0,63}$/, 'must be a letter and up to 63 letters, digits, "_", "-" and "."');

const valueSchema = z.union(
  [z.string().overwrite((text) => truncateText(text.trim(), limits.maxIdLength)), z.number()],
  'must be text or a finite number',
);

export const attributesSchema: z.ZodType<Attributes> = z
  .record(attributeNameSchema, valueSchema)
  .refine((given) => Object.keys(given).length <= maxAttributes, `must have at most ${maxAttributes} names`);

/** Attributes are no reason to refuse a request. If their function fails, the run has none and the operator is told. */
export function attributesOf(
  fallbacks: Fallbacks,
  tenant: string,
  workflow: Workflow | undefined,
  input: Encoded,
): Attributes | undefined {
  if (!workflow?.attributes) return undefined;
  try {
    const given: unknown = workflow.attributes(decode(input));
    // It is refused below, and its rejection must not end the process.
    if (given instanceof Promise) given.catch(() => {});
    const present = isPlainObject(given)
      ? Object.fromEntries(Object.entries(given).filter(([, value]) => value != null && value !== ''))
      : given;
    const attributes = check(attributesSchema, present, 'invalid_configuration', 'The result of attributes');
    return Object.keys(attributes).length > 0 ? attributes : undefined;
  } catch (err) {
    const facts = { tenant, workflow: workflow.id, err };
    fallbacks.warn('attributes_failed', facts, "A workflow's attributes failed, so its run has none");
    return undefined;
  }
}

/** Reads `name=value`, as a URL or a command line has it. */
export function parseAttributes(pairs: string | readonly string[] | undefined): Attributes | undefined {
  if (pairs === undefined) return undefined;
  const attributes = new Map<string, string>();
  for (const pair of [pairs].flat()) {
    const [, name, value] = /^([^=]*)=(.*)$/s.exec(pair) ?? [];
    if (name === undefined || value === undefined || attributes.has(name.trim()))
      throw new BatonflowError(
        'invalid_argument',
        `The attribute ${quote(pair)} must be written as name=value, with each name once.`,
      );
    attributes.set(name.trim(), value);
  }
  return Object.fromEntries(attributes);
}

export function attributeTextOf(attributes: Attributes | undefined): string | undefined {
  return attributes && Object.values(attributes).join(' ');
}

interface Indexed {
  tenant: string;
  runId: string;
  attributes?: Attributes;
}

const intoIndex = sql`insert into batonflow.run_attributes (tenant, run_id, name, value, created_at)`;

function rowsFor(runs: readonly (Indexed & { at?: number })[]): Sql | false {
  const rows = runs.flatMap((run) =>
    Object.entries(run.attributes ?? {}).map(([name, value]) => ({ run, name, value })),
  );
  return (
    rows.length > 0 &&
    rowsOf('a', rows, {
      tenant: ['text', ({ run }) => run.tenant],
      run_id: ['uuid', ({ run }) => run.runId],
      name: ['text', ({ name }) => name],
      value: ['text', ({ value }) => String(value)],
      created_at: ['timestamptz', ({ run }) => run.at],
    })
  );
}

/** For the statement that inserts the runs too, and lists them in the table `written`. False if none has attributes. */
export function insertRunAttributes(
  started: readonly { start: Indexed; progress: { at: number } }[],
  written: Sql,
): Sql | false {
  const rows = rowsFor(
    started.flatMap(({ start: { tenant, runId, attributes }, progress: { at } }) =>
      attributes ? { tenant, runId, attributes, at } : [],
    ),
  );
  return rows && sql`${intoIndex} select a.* from ${rows} where ${inRuns('a', written)}`;
}

/** For runs that are stored already. */
export async function indexAttributes(tx: Queryable, runs: readonly Indexed[]): Promise<void> {
  const rows = rowsFor(runs);
  if (!rows) return;
  await tx.query(sql`
    ${intoIndex}
    select r.tenant, r.run_id, a.name, a.value, r.created_at from batonflow.runs r, ${rows}
     where r.tenant = a.tenant and r.run_id = a.run_id ${tx.onShard('r', runs)}`);
}
