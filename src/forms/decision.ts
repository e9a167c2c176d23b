import type { Form } from './form.ts';

export interface Decision {
  field: string;
  approve?: unknown;
}

type Fields = Record<string, { type?: unknown } | undefined>;

export function decisionOf({ jsonSchema, uiSchema }: Form): Decision | undefined {
  const named = uiSchema['ui:decision'] as string | Decision | undefined;
  const { field, approve } =
    typeof named === 'object' ? named : { field: named ?? 'approved', approve: undefined };
  const isBoolean = (jsonSchema.properties as Fields | undefined)?.[field]?.type === 'boolean';
  if (!named && !isBoolean) return undefined;
  return { field, approve: approve ?? (isBoolean || undefined) };
}

export function outcomeOf(form: Form, data: unknown): 'approved' | 'rejected' | 'completed' {
  const decision = decisionOf(form);
  const value = decision && (data as Record<string, unknown> | null)?.[decision.field];
  if (decision?.approve === undefined || value === undefined) return 'completed';
  return value === decision.approve ? 'approved' : 'rejected';
}
