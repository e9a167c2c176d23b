import { jsonSchemaOf } from '../../core/json-schema.ts';
import type { Queryable } from '../../database/sql.ts';
import type { Catalog } from '../catalog.ts';
import { readVersions } from '../inputs/signaller.ts';
import { type RunKey, runNotFound } from '../run.ts';

/** A signal that a run's version takes. */
export interface DeclaredSignal {
  name: string;
  /** Of its payload. Null if it has none, if JSON Schema cannot express it, or if this process lacks the code. */
  schema: Record<string, unknown> | null;
}

export async function readDeclaredSignals(
  db: Queryable,
  catalog: Catalog,
  run: RunKey,
): Promise<DeclaredSignal[]> {
  const [version] = await readVersions(db, [run]);
  if (!version) throw runNotFound(run.runId);
  const workflow = await catalog.workflowOf(db, version);
  if (!workflow) return (version.signals ?? []).map((name) => ({ name, schema: null }));
  return Object.entries(workflow.signals).map(([name, schema]) => ({
    name,
    schema: schema === true ? null : jsonSchemaOf(schema, 'input'),
  }));
}
