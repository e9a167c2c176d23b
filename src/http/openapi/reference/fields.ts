import { html } from 'hono/html';
import type { JsonSchema } from '../json-schemas.ts';

export type Markup = ReturnType<typeof html>;

export interface Field {
  name: string;
  required: boolean;
  schema: JsonSchema;
  description?: string;
}

/** Text whose `backticks` become code. */
export function prose(text = ''): Markup {
  return html`${text.split('`').map((part, index) => (index % 2 ? html`<code>${part}</code>` : part))}`;
}

/** A schema's fields, or its type if it has none of its own. */
export function renderSchema(schema: JsonSchema): Markup {
  const choices = schema.oneOf?.filter((choice) => choice.properties);
  if (choices?.length)
    return html`${choices.map((choice, index) => html`<p class="note">${index ? 'or' : 'Either'}</p>${renderSchema(choice)}`)}`;
  return schema.properties
    ? renderFields(fieldsOf(schema))
    : html`<p class="type">${typeOf(schema)}</p>${renderFields(fieldsOf(schema))}`;
}

export function renderFields(fields: Field[]): Markup {
  if (fields.length === 0) return html``;
  const rows = fields.map(({ name, required, schema, description = schema.description }) => {
    const preset = schema.default === undefined ? '' : ` = ${JSON.stringify(schema.default)}`;
    return html`<li><code class="name">${name}${required ? '' : html`<span title="optional">?</span>`}</code>
      <div><span class="type">${typeOf(schema)}${preset}</span>${description && html`<p class="note">${prose(description)}</p>`}</div>
      ${renderFields(fieldsOf(schema))}</li>`;
  });
  return html`<ul class="fields">${rows}</ul>`;
}

/** Those of an object, or of the object that a list or a nullable value holds. */
function fieldsOf(schema: JsonSchema): Field[] {
  const inner =
    (schema.items as JsonSchema | undefined) ?? schema.anyOf?.find(({ properties }) => properties);
  if (inner) return fieldsOf(inner);
  return Object.entries(schema.properties ?? {}).map(([name, field]) => ({
    name,
    required: schema.required?.includes(name) ?? false,
    schema: field as JsonSchema,
  }));
}

function typeOf(schema: JsonSchema): Markup {
  const name = schema.$ref?.split('/').at(-1);
  if (name) return html`<a href="#type-${name}">${name}</a>`;
  const values = schema.const === undefined ? schema.enum : [schema.const];
  const choices =
    values?.map((value) => JSON.stringify(value)) ?? (schema.anyOf ?? schema.oneOf)?.map(typeOf);
  if (choices) return html`${choices.map((choice, index) => html`${index ? ' | ' : ''}${choice}`)}`;
  if (schema.type === 'array') return html`list of ${typeOf(schema.items as JsonSchema)}`;
  const { propertyNames: keys, additionalProperties: value } = schema as Record<
    string,
    JsonSchema | undefined
  >;
  if (keys?.enum && value) return html`{ ${typeOf(keys)}: ${typeOf(value)} }`;
  return html`${schema.format ?? [schema.type ?? 'any'].flat().join(' | ')}`;
}
