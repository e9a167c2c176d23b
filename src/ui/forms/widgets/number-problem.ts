import type { Translator } from '../../i18n/i18n.tsx';
import type { Reading } from './read-number.ts';

/** Says why a typed number could not be read, and what to type instead. */
export function describeNumberProblem(
  t: Translator,
  locale: string,
  reading: Reading,
  maxDecimals: number | undefined,
): string {
  const write = (number: number): string => number.toLocaleString(locale, { useGrouping: false });
  if (reading.error === 'ambiguous') {
    const values = { whole: write(Number(reading.whole)), mark: `“${write(1.5).charAt(1)}”` };
    if (reading.hasDecimalMark && maxDecimals)
      return t.count(
        maxDecimals,
        'Use at most {count} decimal, or type {whole} if you mean the whole number',
        'Use at most {count} decimals, or type {whole} if you mean the whole number',
        values,
      );
    return t('This can be read in two ways. Type {whole}, or put {mark} before the decimals', values);
  }
  if (reading.error === 'too_long') return t('This number has too many digits');
  if (reading.error === 'unreadable')
    return t('Enter a number, such as {example}', { example: write(maxDecimals === 0 ? 1234 : 1234.56) });
  if (!maxDecimals) return t('Enter a whole number');
  return t.count(maxDecimals, 'Use at most {count} decimal', 'Use at most {count} decimals');
}
