import { stringify } from '../../database/codec.ts';

// What moves the cursor, ends a line, or turns the direction of what follows.
const steering = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

function spelt(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Text that stays on its line. JSON without line breaks still means the same after it. */
export function oneLine(text: string): string {
  return text.replace(steering, spelt);
}

/** Text that keeps its lines and tabs, and steers nothing else. */
export function manyLines(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(steering, (character) => ('\n\t'.includes(character) ? character : spelt(character)));
}

export function asJson(value: unknown): string {
  return oneLine(stringify(value));
}

/** A value for people to read. */
export function asCell(value: unknown): string {
  if (value === null || value === undefined || value === '') return '-';
  if (value instanceof Date) return value.toISOString().replace(/\.\d+Z$/, 'Z');
  return typeof value === 'object' ? asJson(value) : oneLine(String(value));
}
