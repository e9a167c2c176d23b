import { fieldError } from './errors.ts';
import { limits } from './limits.ts';

export type Headers = Record<string, string>;

const reservedPrefix = 'x-workflow-';
const maxHeaderBytes = 8192;

/** A caller's headers, with names in lower case and without those that only the engine may set. */
export function readHeaders(given: unknown): Headers | undefined {
  if (given === undefined || given === null) return undefined;
  const refuse = (path: string, message: string): Error =>
    fieldError('invalid_header', 'The headers are not valid', [{ path, message }]);
  if (Object.prototype.toString.call(given) !== '[object Object]')
    throw refuse('', 'they must be a plain object');

  const headers = new Map<string, string>();
  let bytes = 0;
  for (const [key, value] of Object.entries(given)) {
    const name = key.toLowerCase();
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(key) || key.length > limits.maxIdLength) {
      throw refuse(JSON.stringify(key.slice(0, limits.maxIdLength)), 'is not a header name');
    }
    if (typeof value !== 'string')
      throw refuse(key, `must be text, and is ${value === null ? 'null' : typeof value}`);
    if (/(?!\t)[\p{Cc}\p{Cs}\u2028\u2029]/u.test(value))
      throw refuse(key, 'holds a line break or a control character');
    if (headers.has(name)) throw refuse(key, 'is given twice');
    bytes += name.length + Buffer.byteLength(value);
    if (bytes > maxHeaderBytes) throw refuse(key, `takes the headers past ${maxHeaderBytes} bytes`);
    if (!name.startsWith(reservedPrefix)) headers.set(name, value);
  }
  return Object.fromEntries(headers);
}
