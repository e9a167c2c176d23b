import { html } from 'hono/html';
import { formatPath } from '../../core/errors.ts';
import { truncateText } from '../../core/text.ts';
import { nameOfChoice } from '../../forms/decision.ts';
import { type Field, uiOption } from '../../forms/field.ts';
import type { Path } from '../../forms/form.ts';
import { attempt, getOwn, isObject } from '../../forms/json.ts';
import { attachmentIdOf } from '../../forms/schema/formats.ts';
import type { Wording } from '../../links/links.ts';
import type { Labels } from '../../lookups/lookup.ts';

export type Html = ReturnType<typeof html> | string;

const maxValues = 500;
const maxTextLength = 5000;

/** The field's title, or else its name as words. */
export function titleOf(field: Field | undefined, name: string): string {
  const title = field && (uiOption(field.ui, 'title') ?? field.parts.find((part) => part.title)?.title);
  if (title) return String(title);
  const words = name.replace(
    /(\p{Ll})(\p{Lu})(?=\p{Ll})/gu,
    (_, before, first) => `${before} ${first.toLowerCase()}`,
  );
  return words.replaceAll('_', ' ').replace(/^./, (first) => first.toUpperCase());
}

/** Writes data as lists of names and values, up to a limit for the whole page. */
export class ValueWriter {
  /** Whether anything was left out. */
  isCut = false;
  readonly #wording: Wording;
  #left = maxValues;

  constructor(wording: Wording) {
    this.#wording = wording;
  }

  /** `field` describes the value, where a form does. */
  write(value: unknown, field: Field | undefined, labels: Labels = {}, path: Path = []): Html {
    if (!Array.isArray(value) && !isObject(value)) {
      const text = (getOwn(labels, formatPath(path)) as string | undefined) ?? this.#textOf(value, field);
      this.isCut ||= text.length > maxTextLength;
      return html`<span dir="auto">${truncateText(text, maxTextLength)}</span>`;
    }
    const parts: Html[] = [];
    for (const [key, part] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      if (part === undefined) continue;
      if (this.#left-- <= 0) {
        this.isCut = true;
        break;
      }
      const child = field?.child(key);
      const written = this.write(part, child, labels, [...path, key]);
      parts.push(
        typeof key === 'number' ? html`<li>${written}</li>` : row(titleOf(child, key), written, part),
      );
    }
    return Array.isArray(value) ? html`<ol>${parts}</ol>` : html`<dl>${parts}</dl>`;
  }

  #textOf(value: unknown, field: Field | undefined): string {
    const { locale, timeZone, translate } = this.#wording;
    if (value === null) return '–';
    if (value instanceof Date)
      return value.toLocaleString(locale, { dateStyle: 'medium', timeStyle: 'long', timeZone });
    const named = field && nameOfChoice(field, value);
    if (named) return named;
    if (typeof value === 'boolean') return translate(value ? 'linkYes' : 'linkNo');
    const text = String(value);
    if (attachmentIdOf(text) !== undefined || /^data:[^,\s]*;base64,/.test(text))
      return translate('linkFile');
    const currency = field && uiOption(field.ui, 'currency');
    if (typeof currency !== 'string' || !/^-?\d+(\.\d+)?$/.test(text)) return text;
    // Nothing that someone approves is rounded.
    const style = { style: 'currency', currency, maximumFractionDigits: 20 } as const;
    return attempt(() => new Intl.NumberFormat(locale, style).format(text as `${number}`)) ?? text;
  }
}

export function row(title: string, written: Html, value: unknown): Html {
  const isNested = Array.isArray(value) || isObject(value);
  return html`<div class="${isNested ? 'nested' : 'row'}"><dt dir="auto">${title}</dt><dd>${written}</dd></div>`;
}
