import documentSchema from '../../../../docs/workflow.schema.json';
import { entriesOf, getOwn, isObject, type JsonObject, listOf } from '../../../forms/json.ts';
import type { DataPath } from '../../../yaml/problems.ts';
import type { DefinitionKind } from '../publishing/definitions.ts';

// What may stand at each place of a text, as JSON Schema. It serves suggestions only: the server decides what is valid.

const stepSchemas = alternativesOf(documentSchema.definitions.steps.items, undefined);
const approvalFields = stepSchemas.find((step) => typeOf(step) === 'approval')?.properties;
const flag = { type: 'boolean' };
const anyOf = (words: string): JsonObject => ({ enum: words.split(/\s+/) });
const keys = (words: string): JsonObject => Object.fromEntries(words.split(/\s+/).map((word) => [word, {}]));

/** A form's field. It has more keywords than a document's input may. */
const fieldSchema: JsonObject = {};
fieldSchema.properties = {
  ...documentSchema.definitions.dataSchema.properties,
  ...keys('default pattern enumNames x-currency'),
  readOnly: flag,
  uniqueItems: flag,
  format: anyOf('date date-time time email uri uuid attachment money person textarea'),
  items: fieldSchema,
  properties: { additionalProperties: fieldSchema },
};

const uiSchema: JsonObject = {};
uiSchema.additionalProperties = uiSchema;
uiSchema.properties = {
  ...keys(`ui:title ui:description ui:help ui:placeholder ui:order ui:options ui:enumNames ui:optionsFrom
    ui:fieldsFrom ui:steps ui:decision ui:reason ui:visibleTo ui:contextVisibleTo`),
  'ui:widget': anyOf(
    'text textarea number money date datetime time select radio checkbox checkboxes person file hidden',
  ),
  'ui:displayIf': { properties: keys('field value') },
  'ui:notBefore': {},
  'ui:total': flag,
  'ui:readonly': flag,
  'ui:disabled': flag,
};

const formFields = { jsonSchema: fieldSchema, uiSchema, defaultValues: {} };

const roots: Record<DefinitionKind, JsonObject> = {
  workflow: documentSchema,
  form: { properties: { name: {}, ...formFields } },
  policy: {
    properties: {
      ...keys('name title description sample'),
      stages: getOwn(approvalFields, 'stages'),
      distinctApprovers: getOwn(approvalFields, 'distinctApprovers'),
    },
  },
};

/** The schemas that may apply at `path`. Of the kinds of step, only the one that the data names is among them. */
export function schemasAt(kind: DefinitionKind, data: unknown, path: DataPath): JsonObject[] {
  let [schemas, value] = [[roots[kind]], data];
  for (const [index, key] of path.entries()) {
    const isForm = key === 'inputForm' ? index === 0 : key === 'form' && typeof path[index - 1] === 'number';
    // Every kind of step is a choice for `type` itself.
    if (key === 'type' && schemas.some((schema) => stepSchemas.includes(schema))) schemas = stepSchemas;
    value = getOwn(value, key);
    const parts = schemas.map(({ items, properties, additionalProperties }) =>
      typeof key === 'number' ? items : (getOwn(properties, key) ?? additionalProperties),
    );
    schemas = isForm ? [{ properties: formFields }] : parts.flatMap((part) => alternativesOf(part, value));
  }
  return schemas;
}

function alternativesOf(schema: unknown, value: unknown): JsonObject[] {
  if (!isObject(schema)) return [];
  const named = getOwn(documentSchema.definitions, String(schema.$ref).replace('#/definitions/', ''));
  const inner = [named, ...listOf(schema.allOf), ...listOf(schema.anyOf), ...listOf(schema.oneOf)];
  const all = inner.flatMap((each) => alternativesOf(each, value));
  const meant = all.filter((each) => typeOf(each) !== undefined && typeOf(each) === getOwn(value, 'type'));
  return [...(schema.oneOf ? [] : [schema]), ...(meant.length > 0 ? meant : all)];
}

function typeOf({ properties }: JsonObject): unknown {
  return getOwn(getOwn(properties, 'type'), 'const');
}

/** The keys of these schemas. While the kind of a step is open, only those that every kind has. */
export function keysOf(schemas: JsonObject[]): [string, unknown][] {
  const all = schemas.flatMap(({ properties }) => entriesOf(properties));
  const steps = schemas.filter((schema) => stepSchemas.includes(schema));
  return all.filter(([key]) => steps.every(({ properties }) => getOwn(properties, key) !== undefined));
}
