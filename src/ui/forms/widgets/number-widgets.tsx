import { getSchemaType, rangeSpec, type WidgetProps } from '@rjsf/utils';
import type { ReactNode } from 'react';
import { losesDigits } from '../../../core/json.ts';
import { type Money, moneyOf } from '../../common/values/money.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useAriaProps } from '../contexts.ts';
import { Control, type Parsed, useParsedText } from './control.tsx';
import { describeNumberProblem } from './number-problem.ts';
import { readNumber } from './read-number.ts';
import classes from './widgets.module.css';

export function MoneyWidget(props: WidgetProps): ReactNode {
  const { format } = useI18n();
  return <NumberWidget {...props} money={moneyOf(props.options.currency, format.locale)} />;
}

export function NumberWidget(widget: WidgetProps & { money?: Money }): ReactNode {
  const { schema, value, options, money } = widget;
  const { t, format } = useI18n();
  const type = getSchemaType(schema);
  const stepDecimals = schema.multipleOf?.toFixed(12).replace(/0+$/, '').split('.')[1]?.length;
  const maxDecimals = type === 'integer' ? 0 : money && Math.max(money.decimals, stepDecimals ?? 0);
  const write = (number: number, useGrouping = false, minimumFractionDigits = 0): string =>
    number.toLocaleString(format.locale, { useGrouping, minimumFractionDigits, maximumFractionDigits: 20 });

  function parse(text: string): Parsed {
    if (text.trim() === '') return {};
    const bare = money ? text.replace(money.symbol, '').replace(String(options.currency), '') : text;
    const reading = readNumber(bare, format.locale, maxDecimals);
    if (reading.error) return { error: describeNumberProblem(t, format.locale, reading, maxDecimals) };
    return { value: type === 'string' ? padded(reading.decimal, money?.decimals) : Number(reading.decimal) };
  }

  const number =
    typeof value === 'string' && /^-?\d+(\.\d+)?$/.test(value) && !losesDigits(value) ? Number(value) : value;
  const shown =
    typeof number === 'number'
      ? write(number, !!money, type === 'integer' ? 0 : money?.decimals)
      : String(value ?? '');
  const typed = useParsedText(widget, shown);
  const minimum = schema.minimum ?? schema.exclusiveMinimum;
  // A phone's keypads for numbers may have no minus.
  const keypad = maxDecimals === 0 ? 'numeric' : 'decimal';
  return (
    <Control
      of={widget}
      className={classes.short}
      inputMode={minimum !== undefined && minimum >= 0 ? keypad : 'text'}
      autoComplete="off"
      leftSection={money?.symbol || undefined}
      leftSectionWidth={money?.symbol ? `calc(${money.symbol.length * 1.2}ch + 18px)` : undefined}
      aria-description={money?.symbol}
      value={typed.text}
      onChange={({ currentTarget: { value: text } }) => typed.type(text, parse(text))}
      onBlur={typed.leave}
    />
  );
}

function padded(decimal: string, decimals = 0): string {
  const [whole = '', fraction = ''] = decimal.split('.');
  return fraction || decimals > 0 ? `${whole}.${fraction.padEnd(decimals, '0')}` : whole;
}

export function RangeWidget({ id, schema, value, disabled, readonly, onChange }: WidgetProps): ReactNode {
  const { t, format } = useI18n();
  const text = typeof value === 'number' ? format.number(value) : t('Not set');
  return (
    <div className={classes.range}>
      <input
        {...useAriaProps()}
        {...rangeSpec(schema)}
        id={id}
        type="range"
        disabled={disabled || readonly}
        aria-valuetext={text}
        value={value ?? schema.minimum ?? 0}
        onChange={(event) => onChange(event.currentTarget.valueAsNumber)}
        // An unset slider rests on its minimum, which could otherwise not be chosen.
        onClick={(event) => onChange(event.currentTarget.valueAsNumber)}
      />
      <span aria-hidden>{text}</span>
    </div>
  );
}
