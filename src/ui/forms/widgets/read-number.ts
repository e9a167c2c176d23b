/** `decimal` is plain, as in `-1234.5`. */
export type Reading =
  | { decimal: string; error?: undefined }
  | { error: 'ambiguous'; whole: string; hasDecimalMark: boolean }
  | { error: 'unreadable' | 'too_many_decimals' | 'too_long' };

const maxLength = 1000;

/** Parses a number as a person types it. If two readings are likely, it returns an error. */
export function readNumber(typed: string, locale: string, maxDecimals = Number.POSITIVE_INFINITY): Reading {
  if (typed.length > maxLength) return { error: 'too_long' };
  const [, sign, text] = /^([+-]?) ?([\d.,][\d., ]*)$/.exec(normalized(typed, locale)) ?? [];
  // Normalizing makes plain digits of raised ones, and so 102 of 10².
  if (!text || !/\d/.test(text) || /\p{No}/u.test(typed)) return { error: 'unreadable' };

  const marks = text.match(/[.,]/g) ?? [];
  const lastMark = marks.at(-1);
  let point = marks.filter((mark) => mark === lastMark).length === 1 ? text.lastIndexOf(lastMark ?? '') : -1;
  if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(text)) {
    // The locale decides only if the field's precision agrees: "1.234" is not an amount of dollars.
    const { decimal, group } = marksOf(locale);
    const isThousands = lastMark === group && maxDecimals < 3;
    if (!isThousands && !(lastMark === decimal && maxDecimals >= 3))
      return {
        error: 'ambiguous',
        whole: sign + text.replace(/\D/, ''),
        hasDecimalMark: lastMark === decimal,
      };
    if (isThousands) point = -1;
  }

  const [grouped, fraction] = point < 0 ? [text, ''] : [text.slice(0, point), text.slice(point + 1)];
  // Groups have three digits, or two before the last as in India.
  const isWhole = /^\d*$|^[1-9]\d{0,2}([., ])(?:(?:\d{3}\1)*|(?:\d{2}\1)*)\d{3}$/.test(grouped);
  if (!isWhole || !/^\d*$/.test(fraction)) return { error: 'unreadable' };
  const whole = grouped.replace(/\D/g, '').replace(/^0+/, '') || '0';
  const decimals = fraction.replace(/0+$/, '');
  if (decimals.length > maxDecimals) return { error: 'too_many_decimals' };
  const size = decimals ? `${whole}.${decimals}` : whole;
  const exact = Number(size).toLocaleString('en', { useGrouping: false, maximumSignificantDigits: 21 });
  if (exact !== size) return { error: 'too_long' };
  return { decimal: sign === '-' && size !== '0' ? `-${size}` : size };
}

/** Converts to Latin digits and signs, and turns every kind of space or apostrophe into a space. */
function normalized(text: string, locale: string): string {
  const digits = Array.from({ length: 10 }, (_, digit) => digit.toLocaleString(locale));
  return Array.from(text.normalize('NFKC'), (each) => (digits.includes(each) ? digits.indexOf(each) : each))
    .join('')
    .replace(/\p{Cf}/gu, '')
    .replace(/[−–]/g, '-')
    .replaceAll('٫', '.')
    .replace(/[\s'’٬]+/g, ' ')
    .trim();
}

function marksOf(locale: string): { decimal: string; group: string } {
  const parts = new Intl.NumberFormat(locale).formatToParts(1_234_567.5);
  const markOf = (kind: string): string =>
    normalized(parts.find(({ type }) => type === kind)?.value ?? '', locale);
  return { decimal: markOf('decimal'), group: markOf('group') };
}
