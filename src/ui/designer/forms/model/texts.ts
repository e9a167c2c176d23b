import { escapeText } from '../../pickers/syntax.ts';

// Labels and defaults are templates, so what a person types is escaped to stay text.

const escapedOpening = escapeText('${');

/** The text as it is read. Expressions in it stay as they are written. */
export function plainText(written: unknown): string {
  if (typeof written === 'number') return String(written);
  return typeof written === 'string' ? written.split(escapedOpening).join('${') : '';
}

export function hasValues(written: unknown): boolean {
  return typeof written === 'string' && written.replaceAll(escapedOpening, '').includes('${');
}
