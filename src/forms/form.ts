import type { StandardJSONSchemaV1 } from '@standard-schema/spec';
import type { FromSchema, JSONSchema } from 'json-schema-to-ts';

// A form goes through three stages, each with a folder:
// - check/    once, when it is registered: whether the form itself is valid.
// - present/  for each task and viewer: hides fields by role, and fills in templates from the task's context.
// - answer/   for each answer, in the browser and again on the server: normalizes it, and then validates it.
// schema/ is the JSON Schema evaluator under all three, registry/ stores versions, and drafts/ merges edits.
//
// A *preset* is a value that the form itself supplies, as a default or in `defaultValues`. A *locked* field is one
// that the person cannot change.

/** A JSON Schema, draft-07 or, if its `$schema` says so, 2019-09 or 2020-12. */
export type JsonSchema = Record<string, unknown>;

/** What a person fills in. */
export interface Form {
  jsonSchema: JsonSchema;
  /** Layout and widgets, as react-jsonschema-form reads them, and who sees what when. */
  uiSchema: Record<string, unknown>;
  defaultValues: Record<string, unknown>;
}

/** A form that a workflow passes with its task, without registering it. */
export interface InlineForm {
  readonly name?: string;
  /** A JSON Schema, or a Standard Schema that offers one, such as zod's. */
  readonly jsonSchema: Readonly<JsonSchema> | StandardJSONSchemaV1;
  readonly uiSchema?: Readonly<Record<string, unknown>>;
  readonly defaultValues?: Readonly<Record<string, unknown>>;
}

/** A form that needs no name or layout can be given as its Standard Schema alone. */
export type FormOrSchema = InlineForm | StandardJSONSchemaV1;

export interface FormDefinition extends Partial<Omit<Form, 'jsonSchema'>> {
  name: string;
  /** A JSON Schema, or a Standard Schema that offers one, such as zod's. */
  jsonSchema: JsonSchema | StandardJSONSchemaV1;
}

/** The path of a value in an answer. */
export type Path = (string | number)[];

/** How a check records an issue at a path in the form. */
export type Report = (path: Path, message: string) => void;

/** The type of a form's answer. It is known when the form comes from `defineForm` or is written `as const`. */
export type AnswerOf<F extends FormOrSchema> = F extends StandardJSONSchemaV1
  ? StandardJSONSchemaV1.InferInput<F>
  : F extends { jsonSchema: infer Schema extends StandardJSONSchemaV1 }
    ? Shown<StandardJSONSchemaV1.InferInput<Schema>, F extends { uiSchema: infer Ui } ? Ui : unknown>
    : F extends InlineForm
      ? AnswerOfForm<F>
      : never;

/** Returns the form unchanged, with the literal types from which `AnswerOf` infers its answer. */
export function defineForm<const F extends InlineForm>(definition: F): F {
  return definition;
}

type Unknown = Record<string, unknown>;

/** Defaults fill a form in the browser, and the server adds none, so a field that has one may still be missing. */
type AnswerOfForm<F extends { jsonSchema: object }> = string extends keyof Exclude<
  F['jsonSchema'],
  StandardJSONSchemaV1
>
  ? Unknown
  : Finite<F['jsonSchema'], false> extends infer Schema extends JSONSchema
    ? FromSchema<Schema, { keepDefaultedPropertiesOptional: true }> extends infer Answer
      ? unknown extends Answer
        ? Unknown
        : Shown<Answer, F extends { uiSchema: infer Ui } ? Ui : unknown>
      : never
    : Unknown;

/** A reference inside a definition, or to the whole form, may never end. Its value is left `unknown`. */
type Finite<Schema, InDefinition> = Schema extends { $ref: InDefinition extends true ? string : '#' }
  ? true
  : Schema extends object
    ? {
        [Key in keyof Schema]: Finite<Schema[Key], Key extends 'definitions' | '$defs' ? true : InDefinition>;
      }
    : Schema;

type Hiding = { 'ui:visibleTo': unknown } | { 'ui:displayIf': unknown };
type UiOf<Ui, Key> = Key extends keyof Ui ? Ui[Key] : unknown;
type Hidden<Ui> = { [Key in keyof Ui]: Ui[Key] extends Hiding ? Key : never }[keyof Ui];
type Flat<Value> = { [Key in keyof Value]: Value[Key] } & {};

/** Makes optional each field that a condition or a role can hide, and allows generated ones. */
type Shown<Value, Ui> = unknown extends Ui
  ? Value
  : Value extends unknown[]
    ? { [Index in keyof Value]: Shown<Value[Index], UiOf<Ui, 'items'>> }
    : Value extends object
      ? Flat<
          {
            [Key in keyof Value as Key extends Hidden<Ui> ? never : Key]: Shown<Value[Key], UiOf<Ui, Key>>;
          } & {
            [Key in keyof Value as Key extends Hidden<Ui> ? Key : never]?: Shown<Value[Key], UiOf<Ui, Key>>;
          } & (Ui extends { 'ui:fieldsFrom': unknown } ? Unknown : unknown)
        >
      : Value;
