import { type OutputUnit, Validator } from '@cfworker/json-schema';
import { draftOf, type JsonSchema } from './form.ts';

// Shared with the browser, so that both reach the same verdict. The validator needs no eval.

export interface FormIssue {
  path: (string | number)[];
  message: string;
}

export type FormValidator = (data: unknown) => FormIssue[];

/** Keywords that only announce the errors of their parts, which follow. */
const announcements = new Set(
  `$ref $recursiveRef allOf if properties patternProperties additionalProperties unevaluatedProperties
   prefixItems items additionalItems unevaluatedItems dependentSchemas`.split(/\s+/),
);

/** The validator's wording, and what a person filling in the form is told instead. */
const rewordings: [RegExp, string][] = [
  [/^Instance type .* Expected "(array|integer|object)"\.$/, 'must be an $1'],
  [/^Instance type .* Expected "boolean"\.$/, 'must be true or false'],
  [/^Instance type .* Expected "string"\.$/, 'must be text'],
  [/^Instance type .* Expected "(\w+)"\.$/, 'must be a $1'],
  [/^Instance type .* Expected (.*)\.$/, 'must be one of the types $1'],
  [/^Instance does not match any of \[(.*)\]\.$/s, 'must be one of $1'],
  [/^Instance does not match (any subschemas|exactly one subschema).*/, 'must fit one of the choices'],
  [/^Instance does not match (.*)\.$/s, 'must be $1'],
  [/^String is too short \(\d+ < 1\)\.$/, 'must not be empty'],
  [/^String is too short \(\d+ < (\d+)\)\.$/, 'must have at least $1 characters'],
  [/^String is too long \(\d+ > (\d+)\)\.$/, 'must have at most $1 characters'],
  [/^String does not match format "(.*)"\.$/, 'must be a valid $1'],
  [/^String does not match pattern\.$/, 'is not in the expected format'],
  [/^Array has too few items \(\d+ < (\d+)\)\.$/, 'must have at least $1 items'],
  [/^Array has too many items \(\d+ > (\d+)\)\.$/, 'must have at most $1 items'],
  [/^\S+ is greater than or equal to (.*)\.$/, 'must be less than $1'],
  [/^\S+ is less than (.*)\.$/, 'must be at least $1'],
  [/^\S+ is greater than (.*)\.$/, 'must be at most $1'],
  [/^\S+ is not a multiple of (.*)\.$/, 'must be a multiple of $1'],
  [/^False boolean schema\.$/, 'is not allowed'],
];

const missingField = /^Instance (?:does not have required property|has ".*" but does not have) "(.*)"\.$/s;

/** The validator takes JSON data. */
export function createValidator(schema: JsonSchema): FormValidator {
  // It writes its own notes into the schema.
  const validator = new Validator(structuredClone(schema), draftOf(schema), false);
  return (data) => {
    try {
      return toIssues(validator.validate(data).errors);
    } catch (error) {
      // Its error lists overflow the stack at some 100,000, and it cannot name a key that is not Unicode.
      if (!(error instanceof RangeError || error instanceof URIError)) throw error;
      return [{ path: [], message: 'has too many faults to list, or a field name that is not valid text' }];
    }
  };
}

function toIssues(errors: OutputUnit[]): FormIssue[] {
  const issues = new Map<string, FormIssue>();
  let insideChoice: string | undefined;
  for (const { keyword, keywordLocation, instanceLocation, error } of errors) {
    // What each rejected alternative lacks would read as if all of it were needed.
    if (insideChoice && (keywordLocation.startsWith(insideChoice) || keyword === 'false')) continue;
    insideChoice = keyword === 'oneOf' || keyword === 'anyOf' ? `${keywordLocation}/` : undefined;
    if (announcements.has(keyword) || error.endsWith('dependant schema.')) continue;
    const path = instanceLocation.split('/').slice(1).map(readSegment);
    const missing = missingField.exec(error)?.[1];
    const issue =
      missing === undefined
        ? { path, message: reword(keyword, error) }
        : { path: [...path, missing], message: 'is required' };
    issues.set(JSON.stringify(issue), issue);
  }
  return [...issues.values()];
}

function reword(keyword: string, error: string): string {
  // The validator words this one as it does `minimum`.
  if (keyword === 'exclusiveMinimum')
    return error.replace(/^\S+ is less than (.*)\.$/, 'must be more than $1');
  const rewording = rewordings.find(([pattern]) => pattern.test(error));
  return rewording ? error.replace(...rewording) : error;
}

function readSegment(segment: string): string | number {
  if (/^(0|[1-9]\d{0,8})$/.test(segment)) return Number(segment);
  return decodeURI(segment).replaceAll('~1', '/').replaceAll('~0', '~');
}
