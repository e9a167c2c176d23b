import fc from 'fast-check';
import { awkwardText, awkwardValue, mangle, mangling, toJsonText } from './awkward.ts';

/** Requests for an operation of the OpenAPI document. `known` has sound values by the name of their field. */
export function requestsFor({ method, path, operationId, parameters, requestBody }, schemas, known) {
  const fitting = (schema, name, depth = 0) => {
    if (Object.hasOwn(known, name)) return fc.constantFrom(...known[name]);
    const { $ref, anyOf = schema.oneOf, type, properties = {}, required = [] } = schema;
    if ($ref) return fitting(schemas[$ref.split('/').at(-1)], name, depth);
    if (anyOf) return fc.oneof(...anyOf.map((each) => fitting(each, name, depth)));
    if (schema.enum || 'const' in schema) return fc.constantFrom(...(schema.enum ?? [schema.const]));
    if (type === 'boolean') return fc.boolean();
    if (type === 'integer' || type === 'number') return fc.integer({ min: 1, max: 3 });
    if (type === 'array' && depth < 4)
      return fc.array(fitting(schema.items ?? {}, name, depth + 1), { minLength: 1, maxLength: 2 });
    if (type !== 'object' || depth >= 4) return fc.constantFrom('own', 'ann');
    return recordOf(
      Object.entries(properties).map(([key, each]) => [
        key,
        fitting(each, key, depth + 1),
        required.includes(key),
      ]),
    );
  };
  const inPlace = (place) =>
    recordOf(
      parameters
        .filter((each) => each.in === place)
        .map(({ name, schema, required }) => [name, fitting(schema, name), required]),
    );
  const schema = requestBody?.content['application/json']?.schema;
  const bodies = schema ? fitting(schema, operationId) : fc.constant(undefined);
  const parts = fc.record({
    path: inPlace('path'),
    query: inPlace('query'),
    headers: inPlace('header'),
    body: bodies,
  });
  const cursors = parameters.some(({ name }) => name === 'cursor')
    ? fc.option(cursorsLike(known.sortKeys), { freq: 2, nil: undefined })
    : fc.constant(undefined);

  return fc.tuple(parts, mangling, cursors, oddHeaders).map(([sound, changes, cursor, odd]) => {
    const filled = Object.entries(sound).filter(([, part]) => part && Object.keys(part).length > 0);
    const given = { ...sound, ...mangle(Object.fromEntries(filled), changes) };
    const query = Object.entries({ ...given.query, cursor }).flatMap(([name, values]) =>
      [values ?? []].flat().map((value) => `${inUrl(name)}=${inUrl(value)}`),
    );
    const headers = Object.entries({
      'content-type': method === 'PUT' ? 'application/pdf' : 'application/json',
      'idempotency-key': given.headers?.['Idempotency-Key'],
      ...odd,
    }).flatMap(([name, value]) => (value === undefined ? [] : [[name, inHeader(value)]]));
    return {
      method,
      url: `${path.replace(/{(\w+)}/g, (_, name) => inUrl(given.path?.[name]))}?${query.join('&')}`,
      headers,
      body: { GET: undefined, PUT: '%PDF', DELETE: undefined, POST: toJsonText(given.body) }[method],
    };
  });
}

const recordOf = (fields) =>
  fc
    .record(
      Object.fromEntries(
        fields.map(([name, values, required]) => [
          name,
          required
            ? values
            : fc.oneof(
                values,
                { weight: Math.max(2, fields.length), arbitrary: fc.constant(undefined) },
                values,
              ),
        ]),
      ),
    )
    .map((record) => Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined)));

/** A cursor is a sort key as JSON, in base64url. */
function cursorsLike(sortKeys) {
  const mangled = sortKeys.map((key) => ({
    weight: 8,
    arbitrary: mangling.map((changes) => mangle(key, changes)),
  }));
  return fc
    .oneof(awkwardValue, ...mangled)
    .map((key) => Buffer.from(toJsonText(key) ?? '').toString('base64url'));
}

const oddHeaders = fc.oneof(
  { weight: 6, arbitrary: fc.constant({}) },
  fc.dictionary(
    fc.constantFrom(
      'accept-language',
      'content-type',
      'idempotency-key',
      'origin',
      'range',
      'cookie',
      'authorization',
      'traceparent',
    ),
    fc.oneof(awkwardText, fc.constant('application/yaml')),
    { maxKeys: 2 },
  ),
);

const asText = (value) => (typeof value === 'string' ? value : (toJsonText(value) ?? ''));
// Half a surrogate pair goes as the bytes that a careless client would send.
const inUrl = (value) =>
  encodeURIComponent(asText(value).toWellFormed()).replaceAll('%EF%BF%BD', '%ED%A0%80');
const inHeader = (value) =>
  Buffer.from(asText(value))
    .toString('latin1')
    .replace(/[\0\r\n]/g, '');
