import { createContext, type ReactNode, use, useMemo } from 'react';
import { createFormats, type Formats } from './formats.ts';

export interface I18nOptions {
  strings?: Strings;
  /** The browser's unless set. */
  locale?: string;
  timeZone?: string;
}

export interface I18n {
  t: Translator;
  format: Formats;
}

const I18nContext = createContext<I18n | undefined>(undefined);

export function I18nProvider({ children, ...options }: I18nOptions & { children: ReactNode }): ReactNode {
  const { strings, locale, timeZone } = options;
  const i18n = useMemo(() => {
    const resolved = new Intl.DateTimeFormat(locale ?? navigator.language, { timeZone }).resolvedOptions();
    // Without a translation the texts are English, and a German browser would make "Due in 3 Tagen" of them.
    const isTranslated = Object.keys(strings ?? {}).length > 0;
    const language = isTranslated || /^en\b/.test(resolved.locale) ? resolved.locale : 'en';
    return {
      t: createTranslator(strings ?? {}, resolved.locale),
      format: createFormats(resolved.locale, resolved.timeZone, language),
    };
  }, [strings, locale, timeZone]);
  return <I18nContext value={i18n}>{children}</I18nContext>;
}

/** Every visible text must go through `t`, and every date and number through `format`. */
export function useI18n(): I18n {
  return use(I18nContext) as I18n;
}

type Placeholders = Record<string, string | number>;

/** A text for each plural category that the language has. */
type Plural = Partial<Record<Intl.LDMLPluralRule, string>> & { other: string };

/** Replacements by their English text. `{name}` stands for a value. */
type Strings = Record<string, string | Plural>;

/** The English text is the key, so write it out where it is used: `npm run strings` finds it there. */
export interface Translator {
  (text: string, values?: Placeholders): string;
  /** `other` is the key, and `{count}` is filled in. */
  count(count: number, one: string, other: string, values?: Placeholders): string;
}

function createTranslator(strings: Strings, locale: string): Translator {
  const numbers = new Intl.NumberFormat(locale);
  const plurals = new Intl.PluralRules(locale);
  const replacementOf = (text: string): string | Plural | undefined =>
    Object.hasOwn(strings, text) ? strings[text] : undefined;
  // One pass, so that braces in a value stay as they are.
  const fill = (text: string, values: Placeholders = {}): string =>
    text.replace(/\{(\w+)\}/g, (whole, name: string) => {
      const value = Object.hasOwn(values, name) ? values[name] : whole;
      return typeof value === 'number' ? numbers.format(value) : String(value);
    });

  const translate = (text: string, values?: Placeholders): string => {
    const found = replacementOf(text) ?? text;
    return fill(typeof found === 'string' ? found : found.other, values);
  };
  const count: Translator['count'] = (count, one, other, values) => {
    const found = replacementOf(other) ?? (count === 1 ? one : other);
    const text = typeof found === 'string' ? found : (found[plurals.select(count)] ?? found.other);
    return fill(text, { ...values, count });
  };
  return Object.assign(translate, { count });
}
