import type { AnswerOfForm } from './answer-type.ts';

/** A JSON Schema, draft-07 or, if its `$schema` says so, 2019-09 or 2020-12. */
export type JsonSchema = Record<string, unknown>;

/** What a person fills in. */
export interface Form {
  jsonSchema: JsonSchema;
  /** Layout and widgets, as react-jsonschema-form reads them, and who sees what when. */
  uiSchema: Record<string, unknown>;
  defaultValues: Record<string, unknown>;
}

/** A form that a workflow gives with its task, without registering it. */
export interface InlineForm {
  readonly name?: string;
  readonly jsonSchema: Readonly<JsonSchema>;
  readonly uiSchema?: Readonly<Record<string, unknown>>;
  readonly defaultValues?: Readonly<Record<string, unknown>>;
}

export interface FormDefinition extends Partial<Form> {
  name: string;
  jsonSchema: JsonSchema;
}

/** The place of a value in an answer. */
export type Path = (string | number)[];

/** The data that a form gives. It is known when the form comes from `defineForm` or is written `as const`. */
export type AnswerOf<F extends InlineForm> = AnswerOfForm<F>;

/** Gives the form back, with the literal types from which `AnswerOf` works out its answer. */
export function defineForm<const F extends InlineForm>(definition: F): F {
  return definition;
}

export function draftOf({ $schema }: JsonSchema): '7' | '2019-09' | '2020-12' {
  if (typeof $schema !== 'string') return '7';
  return (/2019-09|2020-12/.exec($schema)?.[0] as '2019-09' | '2020-12' | undefined) ?? '7';
}
