import { createContext, type ReactNode, use, useMemo } from 'react';
import { createFormats, type Formats } from './formats.ts';
import { createTranslator, type Strings, type Translator } from './translator.ts';

export interface I18nOptions {
  strings?: Strings;
  /** The browser's unless set. */
  locale?: string;
  timeZone?: string;
}

interface I18n {
  t: Translator;
  format: Formats;
}

const I18nContext = createContext<I18n | undefined>(undefined);

export function I18nProvider({
  strings,
  locale,
  timeZone,
  children,
}: I18nOptions & { children: ReactNode }): ReactNode {
  const i18n = useMemo(() => {
    const resolved = new Intl.DateTimeFormat(locale ?? navigator.language, { timeZone }).resolvedOptions();
    return {
      t: createTranslator(strings ?? {}, resolved.locale),
      format: createFormats(resolved.locale, resolved.timeZone),
    };
  }, [strings, locale, timeZone]);
  return <I18nContext value={i18n}>{children}</I18nContext>;
}

/** Every text that a person reads passes `t`, and every date and number `format`. */
export function useI18n(): I18n {
  return use(I18nContext) as I18n;
}
