export type Values = Record<string, string | number>;

/** A text for each plural category that the language has. */
export type Plural = Partial<Record<Intl.LDMLPluralRule, string>> & { other: string };

/** Replacements by their English text. `{name}` stands for a value. */
export type Strings = Record<string, string | Plural>;

/** The English text is the key, so write it out where it is used: `npm run strings` finds it there. */
export interface Translator {
  (text: string, values?: Values): string;
  /** `other` is the key, and `{count}` is filled in. */
  count(count: number, one: string, other: string, values?: Values): string;
}

export function createTranslator(strings: Strings, locale: string): Translator {
  const numbers = new Intl.NumberFormat(locale);
  const plurals = new Intl.PluralRules(locale);
  const replacementOf = (text: string): string | Plural | undefined =>
    Object.hasOwn(strings, text) ? strings[text] : undefined;
  // One pass, so that braces in a value stay as they are.
  const fill = (text: string, values: Values = {}): string =>
    text.replace(/\{(\w+)\}/g, (whole, name: string) => {
      const value = Object.hasOwn(values, name) ? values[name] : whole;
      return typeof value === 'number' ? numbers.format(value) : String(value);
    });

  const translate = (text: string, values?: Values): string => {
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
