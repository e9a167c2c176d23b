import { TextInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { DateInput } from '../../common/inputs/date-input.tsx';
import { PersonPicker } from '../../common/inputs/person-picker.tsx';
import { Select } from '../../common/inputs/select.tsx';
import { moneyOf } from '../../common/values/money.ts';
import { describeNumberProblem } from '../../forms/widgets/number-problem.ts';
import { readNumber } from '../../forms/widgets/read-number.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { instantOf, offsetAt, wallClock } from '../../i18n/time-zones.ts';
import { useLocalizer } from '../../session/session.ts';
import { type FieldType, formatLiteral } from './fields.ts';
import { PillPicker } from './pill-picker.tsx';
import type { Literal } from './syntax.ts';

interface InputProps<Value> {
  type: FieldType;
  value: Value | undefined;
  label?: string;
  'aria-label'?: string;
  description?: string;
  placeholder?: string;
  required?: boolean;
  /** Undefined while the input is empty. While its text cannot be read, `isInvalid` is set too. */
  onChange(value: Value | undefined, isInvalid?: boolean): void;
}

/** The input that suits a field's type. */
export function LiteralInput({ type, value, onChange, ...props }: InputProps<Literal>): ReactNode {
  const localizer = useLocalizer();
  const { t, format } = localizer;
  const text = String(value ?? '');
  switch (type.kind) {
    case 'number':
      return (
        <NumberInput {...props} {...{ type, onChange }} value={value === undefined ? value : Number(value)} />
      );
    case 'boolean':
    case 'choice': {
      const listed = type.options?.map((option) => option.value) ?? [true, false];
      const all = value === undefined || listed.includes(value) ? listed : [value, ...listed];
      const options = all.map((each, at) => ({
        value: String(at),
        label: formatLiteral(localizer, type, each),
      }));
      return (
        <Select
          {...props}
          options={[{ value: '', label: t('Choose') }, ...options]}
          value={value === undefined ? '' : String(all.indexOf(value))}
          onChange={(at) => onChange(at === '' ? undefined : all[Number(at)])}
        />
      );
    }
    case 'person':
      return (
        <PersonPicker {...props} value={text || null} onChange={(userId) => onChange(userId ?? undefined)} />
      );
    case 'date':
      return (
        <DateInput {...props} type="date" value={text} onChange={(date) => onChange(date || undefined)} />
      );
    case 'instant': {
      const ms = Date.parse(text);
      return (
        <DateInput
          {...props}
          type="datetime-local"
          value={Number.isNaN(ms) ? '' : wallClock(ms, offsetAt(ms, format.timeZone))}
          onChange={(wall) => onChange(wall ? instantOf(wall, format.timeZone) : undefined)}
        />
      );
    }
    default:
      return (
        <TextInput
          {...props}
          value={text}
          onChange={(event) => onChange(event.currentTarget.value || undefined)}
        />
      );
  }
}

/** Reads a number as a person types it, and keeps text that it cannot read. */
export function NumberInput({ type, value, onChange, ...props }: InputProps<number>): ReactNode {
  const { t, format } = useI18n();
  const [last, setLast] = useState<{ text: string; value?: number; problem?: string; isShown?: boolean }>();
  // An undo may have changed the value since.
  const typed = last?.value === value ? last : undefined;
  const money = type.currency === undefined ? undefined : moneyOf(type.currency, format.locale);
  const maxDecimals = type.isInteger ? 0 : money?.decimals;
  const write = (number: number): string =>
    number.toLocaleString(format.locale, {
      useGrouping: !!money,
      minimumFractionDigits: Number.isInteger(number) ? 0 : money?.decimals,
      maximumFractionDigits: 20,
    });

  function read(text: string): { value?: number; problem?: string; isShown?: boolean } {
    const bare = text.replace(money?.symbol ?? '', '').replace(type.currency ?? '', '');
    if (bare.trim() === '') return {};
    const reading = readNumber(bare, format.locale, maxDecimals);
    if (!reading.error) return { value: Number(reading.decimal) };
    return {
      problem: describeNumberProblem(t, format.locale, reading, maxDecimals),
      // Digits and marks that cannot be read may be a number that is half typed.
      isShown: reading.error !== 'unreadable' || /\p{L}/u.test(bare),
    };
  }
  return (
    <TextInput
      {...props}
      inputMode="decimal"
      autoComplete="off"
      leftSection={money?.symbol || undefined}
      leftSectionWidth={money?.symbol ? `calc(${money.symbol.length * 1.2}ch + 18px)` : undefined}
      error={typed?.isShown && typed.problem}
      value={typed?.text ?? (value === undefined ? '' : write(value))}
      onChange={({ currentTarget: { value: text } }) => {
        const reading = read(text);
        setLast({ text, ...reading });
        onChange(reading.value, reading.problem !== undefined);
      }}
      onBlur={() => setLast(typed?.problem ? { ...typed, isShown: true } : undefined)}
    />
  );
}

/** Several values of a type. */
export function LiteralsInput({ type, value = [], onChange, ...props }: InputProps<Literal[]>): ReactNode {
  const localizer = useLocalizer();
  const pillOf = (each: Literal): { value: Literal; label: string } => ({
    value: each,
    label: type.kind === 'text' ? String(each) : formatLiteral(localizer, type, each),
  });
  function fromText(text: string): ReturnType<typeof pillOf>[] {
    if (type.kind !== 'number') return [pillOf(text)];
    const reading = readNumber(text, localizer.format.locale);
    return reading.error ? [] : [pillOf(Number(reading.decimal))];
  }
  return (
    <PillPicker
      {...props}
      chosen={value.map(pillOf)}
      options={type.options ?? []}
      fromText={type.options ? undefined : fromText}
      onAdd={(added) => onChange([...value, added])}
      onRemove={(removed) => onChange(value.filter((each) => each !== removed))}
    />
  );
}
