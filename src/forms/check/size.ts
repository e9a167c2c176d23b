import { limits } from '../../core/limits.ts';
import type { Form, Path } from '../form.ts';
import type { Report } from './report.ts';

const maxLength = limits.maxPayloadBytes / 2;
const maxValues = 50_000;
const maxKeyLength = limits.maxIdLength;

/** Runs first, since every other check takes a form to be JSON of a modest size. */
export function checkSize(form: Form, report: Report): void {
  let [length, values] = [0, 0];
  let stopped = false;
  const stop = (path: Path, message: string): void => {
    stopped = true;
    report(path, message);
  };

  function visit(value: unknown, path: Path): void {
    const key = String(path.at(-1));
    length += key.length + (typeof value === 'string' ? value.length : 1);
    if (length > maxLength) stop([], `The form is longer than ${maxLength} characters`);
    else if (++values > maxValues) stop([], `The form holds more than ${maxValues} values`);
    else if (path.length > limits.maxPayloadDepth)
      stop(path, `is nested more than ${limits.maxPayloadDepth} levels deep`);
    else if (key.length > maxKeyLength)
      report(path.slice(0, -1), `has a key of more than ${maxKeyLength} characters`);
    else if (key === '__proto__') report(path, 'is a name that JavaScript reserves');
    else if (Array.isArray(value) || isPlain(value)) {
      for (const [name, part] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
        if (!stopped) visit(part, [...path, name]);
      }
    } else if (!isScalar(value, path)) report(path, 'must be JSON');
  }

  for (const part of ['jsonSchema', 'uiSchema', 'defaultValues'] as const) {
    if (!isPlain(form[part])) report([part], 'must be an object');
    else if (!stopped) visit(form[part], [part]);
  }
}

function isPlain(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function isScalar(value: unknown, path: Path): boolean {
  if (value instanceof Date || typeof value === 'bigint') return path[0] === 'defaultValues';
  if (value === undefined) return typeof path.at(-1) === 'string';
  return value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);
}
