import { inspect } from 'node:util';
import { BatonflowError, type ErrorCode } from './errors.ts';

/** An error as it is stored: plain data that reads the same live and on replay. */
export interface ErrorRecord {
  name: string;
  message: string;
  code?: string | number;
  cause?: ErrorRecord;
}

const maxTextLength = 4000;
const maxCauseDepth = 3;

export function toErrorRecord(thrown: unknown, depth = 0): ErrorRecord {
  const { name, message, code, cause } = Object(thrown) as Record<string, unknown>;
  const text = typeof message === 'string' ? message : typeof thrown === 'string' ? thrown : inspect(thrown);
  const record: ErrorRecord = { name: typeof name === 'string' ? clip(name) : 'Error', message: clip(text) };
  if (typeof code === 'string') record.code = clip(code);
  if (Number.isFinite(code)) record.code = code as number;
  if (cause !== undefined && depth < maxCauseDepth) record.cause = toErrorRecord(cause, depth + 1);
  return record;
}

export function fromErrorRecord({ name, message, code, cause }: ErrorRecord): Error {
  const details = cause ? { cause: fromErrorRecord(cause) } : {};
  if (name === 'BatonflowError') return new BatonflowError(code as ErrorCode, message, details);
  return Object.assign(new Error(message, details), { name }, code === undefined ? {} : { code });
}

function clip(text: string): string {
  return text.length > maxTextLength ? `${text.slice(0, maxTextLength)}…` : text;
}
