import { Ajv, type Options } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { BatonflowError } from '../core/errors.ts';
import { draftOf, type JsonSchema } from './form.ts';

const options: Options = { strict: false, logger: false, validateFormats: false };
const checkers = { '7': Ajv, '2019-09': Ajv2019, '2020-12': Ajv2020 };

/**
 * Refuses a schema that breaks its draft's rules, has a bad pattern or refers to something outside itself.
 * The validator that checks answers does none of this, and would fail only when someone submits the form.
 */
export function checkSchema(schema: JsonSchema, formName: string): void {
  try {
    new checkers[draftOf(schema)](options).compile({ ...schema, $schema: undefined });
  } catch (cause) {
    const reason = (cause as Error).message.replace('schema is invalid: ', '').replace(/\bdata\//g, '/');
    throw new BatonflowError(
      'invalid_configuration',
      `The jsonSchema of form "${formName}" is not valid: ${reason}.`,
      {
        cause,
      },
    );
  }
}
