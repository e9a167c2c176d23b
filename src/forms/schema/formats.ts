import { format as standardFormats } from '@cfworker/json-schema';
import type { Work } from './work.ts';

const maxFormattedLength = 8192;

const reference = /^attachment:([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/i;

export function attachmentIdOf(value: unknown): string | undefined {
  return typeof value === 'string' ? reference.exec(value)?.[1]?.toLowerCase() : undefined;
}

/** What is wrong with the text, if anything. A format that is not known allows everything. */
export function formatFault(format: string, text: string, work: Work): string | undefined {
  if (format === 'attachment' || format === 'data-url') {
    const isInline = format === 'data-url' && /^data:[^,]{0,2000},/.test(text);
    work.spend(Math.min(text.length, 2000) / 50);
    return isInline || attachmentIdOf(text) ? undefined : 'must be an attached file';
  }
  if (!Object.hasOwn(standardFormats, format)) return undefined;
  if (text.length > maxFormattedLength) return `must have at most ${maxFormattedLength} characters`;
  // Compiling is slow for a regular expression with many Unicode classes.
  work.spend(format === 'regex' ? 100 * text.length : 2 + text.length / 8);
  // The library's expression for `url` takes exponential time.
  const fits = format === 'url' ? isUrl(text) : standardFormats[format]?.(text);
  return fits ? undefined : `must be a valid ${format}`;
}

function isUrl(text: string): boolean {
  return /^(https?|ftp):\/\/\S+$/i.test(text) && URL.canParse(text);
}
