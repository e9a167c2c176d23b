/** The last two characters are no marks, but normalize to ones. */
const manyMarks = /([\p{M}\uFF9E\uFF9F]{30})[\p{M}\uFF9E\uFF9F]+/gu;

/** Keeps 30 accents on one letter, which no language needs, since sorting them takes quadratic time. */
export function normalizeText(text: string, form: 'NFC' | 'NFKD'): string {
  return text.replace(manyMarks, '$1').normalize(form);
}

/** Text as a search compares it: without case, accents or runs of spaces. */
export function foldText(text: string): string {
  return normalizeText(text, 'NFKD')
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, '')
    .replaceAll('ß', 'ss')
    .replaceAll('ς', 'σ')
    .replace(/\s+/g, ' ')
    .trim();
}

/** For text that is only shown, and often holds what a user typed. Refusing it would stall a run over a stray byte. */
export function truncateText(text: string, maxLength: number): string {
  return text.slice(0, maxLength).replaceAll('\0', '\uFFFD').toWellFormed();
}

const groupedNumbers = [
  /(?<!\d)\d{1,3}(?:,\d\d){0,5}([,.'’])\d{3}(?:\1\d{3}){0,5}(?!\d)([.,]\d+)?/g,
  /(?<!\d)\d{1,3}(\s)\d{3}(?:\1\d{3}){0,5}(?!\d)([.,]\d+)?/g,
];

/** The text's numbers that have separators of thousands, without those: "1250.00" for "€1,250.00". */
export function ungroupedNumbersIn(text: string): string[] {
  return groupedNumbers
    .flatMap((pattern) => [...text.matchAll(pattern)])
    .map(
      ([all, , fraction = '']) => all.slice(0, all.length - fraction.length).replace(/\D/g, '') + fraction,
    );
}
