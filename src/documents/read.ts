import { BatonflowError, hasCode } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { toJson } from '../database/codec.ts';
import { type Fault, invalidDocument, type Path, type Position } from './faults.ts';
import { parseText } from './parse-text.ts';
import { YamlData } from './yaml-data.ts';

/** A document as plain data, of any shape. */
export interface Reading {
  text: string;
  data: unknown;
  /** Those that did not stop the reading, such as a repeated key. */
  faults: Fault[];
  /** The nearest place in the text. Undefined for a document that came as an object. */
  locate(path: Path): Position | undefined;
}

/** Throws when the document cannot be read to its end. */
export function readDocument(given: unknown): Reading {
  const text = typeof given === 'string' ? given : textOf(given);
  if (Buffer.byteLength(text) > limits.maxPayloadBytes) {
    throw new BatonflowError(
      'payload_too_large',
      `The document is larger than ${limits.maxPayloadBytes} bytes.`,
    );
  }
  const { root, positionAt } = parseText(text);
  const place = (offset: number): Position | undefined => (text === given ? positionAt(offset) : undefined);
  const reader = new YamlData(root, place);
  return { text, data: reader.data, faults: reader.faults, locate: (path) => place(reader.offsetOf(path)) };
}

function textOf(given: unknown): string {
  try {
    return JSON.stringify(toJson(given, 'The document'));
  } catch (error) {
    if (!hasCode(error, 'unstorable_value')) throw error;
    throw invalidDocument(error.issues.map(({ path, message }) => ({ path: path ? [path] : [], message })));
  }
}
