/** Adds finite numbers as the decimals that they are written as, so 0.1 and 0.2 make 0.3. Returns the text of a number. */
export function exactSum(numbers: readonly number[]): string {
  const terms = numbers.map((number) => {
    const [digits = '', exponent] = number.toExponential().split('e');
    const [whole, fraction = ''] = digits.split('.');
    return { units: BigInt(whole + fraction), power: Number(exponent) - fraction.length };
  });
  const least = terms.reduce((lowest, { power }) => Math.min(lowest, power), 0);
  return `${terms.reduce((total, { units, power }) => total + units * 10n ** BigInt(power - least), 0n)}e${least}`;
}
