import { decode, type Encoded, encodeOwn, toJson } from '../database/codec.ts';
import { type Queryable, sql } from '../database/sql.ts';
import { treeOf, valueWithout } from '../forms/field-tree.ts';
import type { Form } from '../forms/form.ts';
import { entriesOf, getOwn, isObject, type JsonObject, listOf } from '../forms/json.ts';
import { formWithout } from '../forms/present/filter-form.ts';
import type { RequestLimits } from '../forms/present/request-limits.ts';
import type { Roles } from '../forms/present/viewer.ts';
import { labelsFor } from '../lookups/fields.ts';
import type { Labels } from '../lookups/lookup.ts';
import type { Intent } from '../runs/recorder.ts';
import type { RunKey } from '../runs/run.ts';
import { lineageOf } from '../runs/storage/lineage.ts';
import type { Task } from './task.ts';

// What a requester saw and sent, so that others see the same values in the same way.

export interface Submission {
  /** As the requester saw it. */
  form: Pick<Form, 'jsonSchema' | 'uiSchema'>;
  /** What the form made of their input, before the workflow's schema. */
  data: unknown;
  labels: Labels;
  /** Of the whole form, if it has any. */
  limits?: RequestLimits;
}

/** `tx` holds the run. */
export async function addSubmission(tx: Queryable, run: RunKey, submission: Submission): Promise<void> {
  const { tenant, runId } = run;
  const content = tx.vault.encrypt(encodeOwn(submission));
  await tx.query(sql`
    insert into batonflow.request_submissions (tenant, run_id, position, content)
    values (${tenant}, ${runId}, ${(await lastPosition(tx, run)) + 1}, ${content})`);
}

async function lastPosition(db: Queryable, { tenant, runId }: RunKey): Promise<number> {
  const [last] = await db.query<{ position: number | null }>(sql`
    select max(position) as position from batonflow.request_submissions where tenant = ${tenant} and run_id = ${runId}`);
  return last?.position ?? 0;
}

/** That of a round, or else the latest. Undefined if the run's workflow had no `inputForm`. No one's access is checked. */
export async function readSubmission(
  db: Queryable,
  { tenant, runId }: RunKey,
  round?: number,
): Promise<Submission | undefined> {
  const [row] = await db.query<{ content: string }>(sql`
    select content from batonflow.request_submissions
     where tenant = ${tenant} and run_id = ${runId} and (position > ${round}::int) is not true
     order by position desc limit 1`);
  return row && decode<Submission>(db.vault.decrypt<Encoded>(row.content));
}

/**
 * The limits of the requests that a run is, or is a part of. A task keeps a copy, since it may outlast the run.
 * Undefined if there are none.
 */
export async function readRequestLimits(
  db: Queryable,
  run: Pick<Intent, 'tenant' | 'runId' | 'parentRunId' | 'hasInputForm'>,
): Promise<RequestLimits[] | undefined> {
  if (!run.hasInputForm && run.parentRunId === undefined) return undefined;
  const rows = await db.query<{ content: string }>(sql`
    select s.content
      from ${lineageOf(db, run)},
           lateral (select s.content from batonflow.request_submissions s
                     where s.tenant = ${run.tenant} and s.run_id = lineage.run_id
                     order by s.position desc limit 1) s`);
  const all = rows.flatMap(
    ({ content }) => decode<Submission>(db.vault.decrypt<Encoded>(content)).limits ?? [],
  );
  return all.length > 0 ? all : undefined;
}

type ContextDescription = Pick<Task, 'contextForm' | 'contextLabels'>;

/** Describes what a task's visible context has of the request of its run, or of the nearest ancestor that is one. */
export async function describeContext(
  db: Queryable,
  task: RunKey & { round?: number },
  context: Record<string, unknown>,
  roles: Roles,
): Promise<ContextDescription> {
  if (Object.keys(context).length === 0) return {};
  const [row] = await db.query<{ content: string }>(sql`
    select s.content
      from ${lineageOf(db, task)},
           lateral (select s.content from batonflow.request_submissions s
                     where s.tenant = ${task.tenant} and s.run_id = lineage.run_id
                       and (lineage.distance = 0 and s.position > ${task.round}::int) is not true
                     order by s.position desc limit 1) s
     order by lineage.distance limit 1`);
  return row ? describeBy(decode<Submission>(db.vault.decrypt<Encoded>(row.content)), context, roles) : {};
}

/** The same, for a request that is at hand. */
export function describeBy(
  submission: Submission,
  context: Record<string, unknown>,
  roles: Roles,
): ContextDescription {
  const sent = asSeenBy(submission, roles);
  const values = toJson(context, 'The context') as JsonObject;
  return withAdded(asField(sent, values) ?? asSpread(sent, values) ?? {}, sent, values);
}

/** The values that the workflow adds, such as a total, are described by the form's `ui:context`. */
function withAdded(known: ContextDescription, { form }: Submission, context: JsonObject): ContextDescription {
  const added = entriesOf(form.uiSchema['ui:context']).filter(([key]) => Object.hasOwn(context, key));
  if (added.length === 0) return known;
  const { jsonSchema = { type: 'object' }, uiSchema } = known.contextForm ?? {};
  const fields = [
    ...entriesOf(jsonSchema.properties),
    ...added.map(([key]) => [key, getOwn(jsonSchema.properties, key) ?? {}]),
  ];
  const ofAdded = Object.fromEntries(added);
  return {
    ...known,
    contextForm: {
      jsonSchema: { ...jsonSchema, properties: Object.fromEntries(fields) },
      uiSchema: { ...uiSchema, ...ofAdded, 'ui:context': ofAdded },
    },
  };
}

function asSeenBy(sent: Submission, roles: Roles): Submission {
  if (!sent.limits || roles === 'all') return sent;
  const hidden = treeOf(sent.form.uiSchema, ({ 'ui:visibleTo': allowed }) =>
    allowed === undefined || roles.some((role) => listOf(allowed).includes(role))
      ? undefined
      : (true as const),
  );
  const form = formWithout({ ...sent.form, defaultValues: {} }, hidden);
  const data = valueWithout(sent.data, hidden);
  return { form, data, labels: labelsFor(form, data, sent.labels) };
}

/** The input's own keys are in the context. A key that holds something else, such as cents for euros, is not described. */
function asSpread({ form, data, labels }: Submission, context: JsonObject): ContextDescription | undefined {
  const shared = entriesOf(data).filter(([key]) => Object.hasOwn(context, key));
  const same = shared.filter(([key, sent]) => holds(context[key], sent)).map(([key]) => key);
  if (same.length === 0) return undefined;
  const others = new Set(shared.map(([key]) => key).filter((key) => !same.includes(key)));
  const without = (byKey: unknown): JsonObject =>
    Object.fromEntries(entriesOf(byKey).filter(([key]) => !others.has(key)));
  const isShown = (path: string): boolean =>
    same.some((key) => path.startsWith(key) && /^($|[.[])/.test(path.slice(key.length)));
  return {
    contextForm: {
      jsonSchema: { ...form.jsonSchema, properties: without(form.jsonSchema.properties) },
      uiSchema: without(form.uiSchema),
    },
    contextLabels: Object.fromEntries(Object.entries(labels).filter(([path]) => isShown(path))),
  };
}

/** The whole input is under one key, as in `{ request: input }`. */
function asField({ form, data, labels }: Submission, context: JsonObject): ContextDescription | undefined {
  if (entriesOf(data).length === 0) return undefined;
  const key = Object.keys(context).find((each) => holds(context[each], data));
  if (key === undefined) return undefined;
  // References to definitions start from the root.
  const { $schema, definitions, $defs, ...schema } = form.jsonSchema;
  const shared = entriesOf({ $schema, definitions, $defs }).filter(([, value]) => value !== undefined);
  return {
    contextForm: {
      jsonSchema: { ...Object.fromEntries(shared), type: 'object', properties: { [key]: schema } },
      uiSchema: { [key]: form.uiSchema },
    },
    contextLabels: Object.fromEntries(
      Object.entries(labels).map(([path, label]) => [`${key}.${path}`, label]),
    ),
  };
}

/** Whether `value` is what was sent, perhaps with more fields, such as those that a schema fills in. */
function holds(value: unknown, sent: unknown): boolean {
  if (Array.isArray(sent))
    return (
      Array.isArray(value) && value.length === sent.length && sent.every((item, at) => holds(value[at], item))
    );
  if (!isObject(sent)) return value === sent;
  return isObject(value) && entriesOf(sent).every(([key, part]) => holds(getOwn(value, key), part));
}
