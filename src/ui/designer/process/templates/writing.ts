import { stringify } from 'yaml';
import { escapeText } from '../../pickers/syntax.ts';

/** What the person has told the chooser. */
export interface Answers {
  id: string;
  title: string;
  /** An ISO 4217 code. */
  currency: string;
  /** Each is an `assignTo`. */
  people: Partial<Record<'first' | 'second' | 'doer', unknown>>;
}

/** A value as YAML on one line, which can stand after a key or inside braces. */
export function inline(value: unknown): string {
  const options = {
    collectionStyle: 'flow',
    lineWidth: 0,
    doubleQuotedAsJSON: true,
    blockQuote: false,
  } as const;
  const written = stringify([value], { ...options, flowCollectionPadding: false })
    .trim()
    .slice(1, -1);
  return written.includes('\n') ? JSON.stringify(value) : written;
}

/** Words for a place where expressions are read. Each `{name}` of `fields` becomes that field of the request. */
export function words(text: string, ...fields: string[]): string {
  return inline(
    fields.reduce((filled, name) => filled.replaceAll(`{${name}}`, `\${input.${name}}`), escapeText(text)),
  );
}

export function comment(text: string): string {
  return `# ${text.replace(/\s+/g, ' ')}`;
}
