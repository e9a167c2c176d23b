import { TextInput, type TextInputProps } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { readNumber } from '../../../forms/widgets/read-number.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { ValueField } from '../../pickers/value-field.tsx';
import type { Source } from '../../source.ts';
import { useDesign } from '../design.ts';
import classes from '../form-designer.module.css';
import { unset } from '../model/outline.ts';
import { hasValues, plainText } from '../model/texts.ts';

interface WordingProps {
  source: Source;
  /** Emptying the text also removes the maps up to this one that it would leave empty. */
  within?: Source;
  label: string;
  placeholder?: string;
  multiline?: boolean;
  onChange?(text: string): void;
}

const textSchema = { type: 'string' };

/** A text of the form, which in a task may have values of its context in it. */
export function Wording({ source, within = source, onChange, ...props }: WordingProps): ReactNode {
  const { values } = useDesign();
  function set(written: unknown): void {
    if (written === undefined) unset(source, within);
    else source.set(written);
    if (!hasValues(written)) onChange?.(plainText(written));
  }
  // The panel shows its issues with the field's others.
  return (
    <ValueField {...props} source={{ ...source, set, issues: [] }} values={values} schema={textSchema} />
  );
}

interface CommittedProps extends Omit<TextInputProps, 'value' | 'onChange'> {
  value: string;
  /** Returns why the text is refused, if it is. */
  onCommit(text: string): string | undefined;
}

/** Takes effect on Enter or on leaving, so that nothing half typed is written. Refused text stays, with the reason. */
export function CommittedInput({ value, onCommit, ...props }: CommittedProps): ReactNode {
  const [typed, setTyped] = useState<{ text: string; over: string; error?: string }>();
  // The value may have been changed from elsewhere since.
  const pending = typed?.over === value ? typed : undefined;
  function commit(): void {
    const error = pending && pending.text.trim() !== value ? onCommit(pending.text.trim()) : undefined;
    setTyped(pending && error ? { ...pending, error } : undefined);
  }
  return (
    <TextInput
      {...props}
      autoComplete="off"
      value={pending?.text ?? value}
      error={pending?.error}
      onChange={({ currentTarget }) => setTyped({ text: currentTarget.value, over: value })}
      onKeyDown={({ key }) => key === 'Enter' && commit()}
      onBlur={commit}
    />
  );
}

interface NumberProps extends Omit<CommittedProps, 'value' | 'onCommit'> {
  value: unknown;
  decimals?: number;
  least?: number;
  most?: number;
  onCommit(value: number | undefined): void;
}

/** A number as people type it in their locale, or nothing. */
export function NumberSetting({ value, decimals, least, most, onCommit, ...props }: NumberProps): ReactNode {
  const { t, format } = useI18n();
  function commit(text: string): string | undefined {
    const reading = text === '' ? undefined : readNumber(text, format.locale, decimals);
    if (reading?.error)
      return decimals === 0
        ? t('Enter a whole number')
        : t('Enter a number, such as {example}', { example: 1234.5 });
    const number = reading && Number(reading.decimal);
    if (number !== undefined && least !== undefined && number < least)
      return t('Enter {least} or more', { least });
    if (number !== undefined && most !== undefined && number > most)
      return t('Enter {most} or less', { most });
    onCommit(number);
    return undefined;
  }
  const text =
    typeof value === 'number'
      ? value.toLocaleString(format.locale, { useGrouping: false, maximumFractionDigits: 20 })
      : '';
  return <CommittedInput {...props} value={text} onCommit={commit} />;
}

interface RangeProps {
  lower: Source;
  upper: Source;
  labels: [string, string];
  decimals?: number;
  /** For counts, which are whole and start at 0. The lower one cannot exceed `most`. */
  count?: { most?: number };
}

/** Two limits that cannot cross, since nobody could then answer. */
export function Range({ lower, upper, labels, decimals, count }: RangeProps): ReactNode {
  const [low, high] = [lower, upper].map(({ value }) => (typeof value === 'number' ? value : undefined));
  const digits = count ? 0 : decimals;
  const most = count?.most === undefined ? high : Math.min(high ?? count.most, count.most);
  return (
    <div className={classes.pair}>
      <NumberSetting
        label={labels[0]}
        value={low}
        decimals={digits}
        least={count && 0}
        most={most}
        onCommit={lower.set}
      />
      <NumberSetting
        label={labels[1]}
        value={high}
        decimals={digits}
        least={count ? Math.max(low ?? 1, 1) : low}
        onCommit={upper.set}
      />
    </div>
  );
}
