/** A JSON Schema, draft-07 or, if its `$schema` says so, 2019-09 or 2020-12. */
export type JsonSchema = Record<string, unknown>;

/** What a person fills in. */
export interface Form {
  jsonSchema: JsonSchema;
  /** Layout and widgets, as react-jsonschema-form reads them. */
  uiSchema: Record<string, unknown>;
  defaultValues: Record<string, unknown>;
}

export interface FormDefinition extends Partial<Form> {
  name: string;
  jsonSchema: JsonSchema;
}

export function draftOf({ $schema }: JsonSchema): '7' | '2019-09' | '2020-12' {
  return (/2019-09|2020-12/.exec(String($schema))?.[0] as '2019-09' | '2020-12' | undefined) ?? '7';
}
