import type { FromSchema, JSONSchema } from 'json-schema-to-ts';

type Unknown = Record<string, unknown>;

/** Defaults fill a form in the browser, and the server adds none, so a field that has one may still be missing. */
export type AnswerOfForm<F extends { jsonSchema: object }> = string extends keyof F['jsonSchema']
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

/** Makes optional each field that a condition or a role can hide, and admits generated ones. */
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
