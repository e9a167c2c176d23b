import type { SelectOption } from '../common/inputs/select.tsx';

const byRegion =
  'AU:AUD BR:BRL CA:CAD CH:CHF CN:CNY CZ:CZK DK:DKK GB:GBP IN:INR JP:JPY KR:KRW MX:MXN NO:NOK NZ:NZD PL:PLN SE:SEK US:USD';

/** A guess from the region of the locale. */
export function usualCurrency(locale: string): string {
  const { region } = new Intl.Locale(locale).maximize();
  const pair = byRegion.split(' ').find((each) => each.startsWith(`${region}:`));
  return pair?.slice(3) ?? 'EUR';
}

export function currencyOptions(locale: string): SelectOption[] {
  const names = new Intl.DisplayNames(locale, { type: 'currency' });
  return Intl.supportedValuesOf('currency').map((code) => ({
    value: code,
    label: `${code} · ${names.of(code)}`,
  }));
}
