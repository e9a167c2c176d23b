import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { convertsKey, jsonSchemaOf, optionalKey } from '../core/json-schema.ts';
import type { Operation } from '../workflow/actions.ts';
import type { WorkflowPlan } from '../workflow/program.ts';
import { type Operations, problemWith } from './operations.ts';

export const operationUses = ['call', 'dispatch', 'compensation'] as const;

/** An operation that a document may use. */
export interface OpenOperation {
  id: string;
  title: string | null;
  description: string | null;
  /** A JSON Schema, false if it takes no payload, and null if its shape is not known. */
  payload: Record<string, unknown> | false | null;
  result: Record<string, unknown> | null;
  usableAs: (typeof operationUses)[number][];
  /** The id of the operation that it compensates. */
  undoes: string | null;
}

/** By id. The engine's own operations are left out, since steps of other types stand for them. */
export function openOperations(operations: Operations, byTenant: boolean): OpenOperation[] {
  const described = operations.shared.flatMap((operation): OpenOperation | [] => {
    const { id, title = null, description = null, payload, result } = operation;
    const undoes = undoneBy(operations, operation);
    const plan: Pick<WorkflowPlan, 'scope' | 'uses'> = {
      scope: byTenant ? 'tenant:' : 'system',
      uses: [{ step: '', kind: 'call', target: undoes ?? '' }],
    };
    const usableAs = operationUses.filter(
      (kind) => !problemWith(operations, { step: '', kind, target: id }, plan),
    );
    if (usableAs.length === 0 || operation.slots !== undefined) return [];
    const original = operations.find(undoes ?? '');
    return {
      id,
      title,
      description,
      payload: payload === false ? false : shapeOf(payload, 'input'),
      result: shapeOf(result, 'output'),
      usableAs,
      // A tenant is not told of an operation that is closed to it.
      undoes: original && (!byTenant || original.openToTenants) ? original.id : null,
    };
  });
  return described
    .filter(({ usableAs, undoes }) => undoes !== null || usableAs.some((use) => use !== 'compensation'))
    .sort((one, other) => (one.id < other.id ? -1 : 1));
}

function undoneBy(operations: Operations, { openToTenants, undoes }: Operation): string | undefined {
  return operations.find(typeof openToTenants === 'object' ? openToTenants.undoes : (undoes ?? ''))?.id;
}

/** One part that JSON Schema cannot express, such as a date, should not hide the other fields. */
function shapeOf(
  schema: StandardSchemaV1 | undefined,
  side: 'input' | 'output',
): Record<string, unknown> | null {
  if (schema?.['~standard'].vendor !== 'zod') return jsonSchemaOf(schema, side);
  const libraryOptions = { unrepresentable: 'any', ...(side === 'input' && { override: markConversion }) };
  const { jsonSchema } = schema['~standard'] as Partial<StandardJSONSchemaV1.Props>;
  const shape = jsonSchema?.[side]({ target: 'draft-07', libraryOptions }) ?? null;
  const isOptional = side === 'input' && (schema as Partial<ZodPart>)._zod?.optin !== undefined;
  return shape && isOptional ? { ...shape, [optionalKey]: true } : shape;
}

interface ZodPart {
  _zod: {
    optin?: string;
    def: { type?: string; check?: string; coerce?: boolean; in?: ZodPart; checks?: ZodPart[] };
  };
}

/** A coerced number takes text too, so the check of a document must not hold a payload to its JSON Schema. */
function markConversion(part: { zodSchema: ZodPart; jsonSchema: Record<string, unknown> }): void {
  const { type, coerce, in: first, checks = [] } = part.zodSchema._zod.def;
  const isRewritten =
    first?._zod.def.type === 'transform' || checks.some(({ _zod }) => _zod.def.check === 'overwrite');
  if (coerce || type === 'catch' || isRewritten) part.jsonSchema[convertsKey] = true;
}
