// A threshold that is written as people write amounts would silently be another number.

interface NumberMistake {
  message: string;
  /** False if the number may also be meant as it is read. */
  isCertain: boolean;
}

const expression = /\$\{[^}]*\}?/g;
/** A brace in a text ends `expression` early, so the closing quote may be missing. The mark in 1'000 opens no text. */
const quoted = /"(?:[^"\\]|\\.)*"?|(?<!\d)'(?:[^'\\]|\\.)*'?/gs;
const grouped = /(?<![\w.,])[1-9]\d{0,2}(?:[.,' \u00a0\u202f\u2019]\d{3})+(?:[.,]\d\d)?(?![\d.])/g;
const orderedByText = /[<>]=?\s*(["'])\d[\d.,]*\1|(["'])\d[\d.,]*\2\s*[<>]/;

/** Finds numbers with thousands separators, and numbers in quotes that a value is measured against. */
export function numberMistakes(template: string): NumberMistake[] {
  return (template.match(expression) ?? []).flatMap((source) => {
    const mistakes = Array.from(source.replace(quoted, '""').matchAll(grouped), ([written]) =>
      separated(written),
    );
    if (!orderedByText.test(source)) return mistakes;
    return [
      ...mistakes,
      { message: 'has a number in quotes, which is text. Leave the quotes out', isCertain: true },
    ];
  });
}

function separated(written: string): NumberMistake {
  const plain = written.replace(/[.,](\d\d)$|\D/g, (_, cents) => (cents ? `.${cents}` : ''));
  if (!/^\d+\.\d+$/.test(written))
    return { message: `has ${written}. Write a number without separators, as ${plain}`, isCertain: true };
  const message = `has ${written}, which is read as the fraction ${Number(written)}. For thousands, write ${plain}`;
  // No one ends a fraction of three places with a zero.
  return { message, isCertain: written.endsWith('0') };
}
