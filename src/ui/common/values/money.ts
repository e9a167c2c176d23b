import { losesDigits } from '../../../core/json.ts';

export interface Money {
  /** Empty without a currency. */
  symbol: string;
  /** The digits of the currency's smallest unit. */
  decimals: number;
  /** With the symbol. It never rounds. */
  format(amount: number): string;
}

export function moneyOf(currency: unknown, locale: string): Money {
  const code = String(currency ?? '').trim();
  const style = /^[a-z]{3}$/i.test(code) ? ({ style: 'currency', currency: code } as const) : undefined;
  const amounts = new Intl.NumberFormat(locale, {
    maximumFractionDigits: 20,
    ...(style ?? { minimumFractionDigits: 2 }),
  });
  return {
    symbol: amounts.formatToParts(0).find(({ type }) => type === 'currency')?.value ?? code,
    decimals: amounts.resolvedOptions().minimumFractionDigits ?? 2,
    format: (amount) => (style || !code ? amounts.format(amount) : `${amounts.format(amount)} ${code}`),
  };
}

/** An amount is a number, or decimal text that a number can hold. */
export function amountOf(value: unknown): number | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? value : undefined;
  const isDecimal = typeof value === 'string' && /^-?\d+(\.\d+)?$/.test(value) && !losesDigits(value);
  return isDecimal ? Number(value) : undefined;
}
