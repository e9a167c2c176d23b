import { Anchor } from '@mantine/core';
import type { ReactNode } from 'react';
import { FileLink } from '../forms/file-link.tsx';
import type { Formats } from '../i18n/formats.ts';
import { useI18n } from '../i18n/i18n.tsx';
import { useNames } from '../session/use-names.ts';
import type { Shape } from './value-shape.ts';
import classes from './values.module.css';

interface Props {
  value: unknown;
  shape: Shape;
  taskId: string | undefined;
}

const day = /^\d{4}-\d\d-\d\d$/;
const instant = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;
const attachment = /^attachment:[\da-f-]{36}$/i;
const uuid = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const inlineFile = /^data:[\w.+/-]*(;[^;,]*)*;base64,/;
const address = /^https?:\/\/\S+$/i;

/** Text, a number or a boolean, as a person would write it. */
export function SingleValue({ value, shape, taskId }: Props): ReactNode {
  const { t, format } = useI18n();
  const label = shape.labelOf(value);
  const widget = shape.setting('widget');
  if (label !== undefined) return label;
  if (typeof value === 'boolean') return value ? t('Yes') : t('No');
  if (typeof value === 'number')
    return widget === 'money' ? moneyOf(format, value, shape.setting('currency')) : format.number(value);
  const text = String(value);
  if (widget === 'password') return '••••••••';
  if (widget === 'person') return <Person userId={text} />;
  if (attachment.test(text)) return <FileLink reference={text} taskId={taskId} />;
  if (uuid.test(text))
    return (
      <details className={classes.folded}>
        <summary>{t('Reference')}</summary>
        {text}
      </details>
    );
  if (inlineFile.test(text.slice(0, 1000))) return t('A file');
  if (day.test(text) && isRealDay(text)) return <time dateTime={text}>{format.date(text)}</time>;
  if (instant.test(text) && isRealDay(text.slice(0, 10)) && !Number.isNaN(Date.parse(text)))
    return <time dateTime={text}>{format.instant(text)}</time>;
  if (!address.test(text) || !URL.canParse(text)) return text;
  return (
    <Anchor href={text} target="_blank" rel="noopener noreferrer" underline="always" inherit>
      {text}
    </Anchor>
  );
}

function Person({ userId }: { userId: string }): ReactNode {
  return useNames()(userId);
}

/** `Date` would read February 30 as a day in March. */
function isRealDay(text: string): boolean {
  return new Date(text).toJSON()?.startsWith(text) ?? false;
}

/** It never rounds, since someone may be approving the amount. */
function moneyOf(format: Formats, amount: number, currency: unknown): string {
  if (typeof currency !== 'string' || !/^[a-z]{3}$/i.test(currency))
    return [format.number(amount), currency].filter(Boolean).join(' ');
  return amount.toLocaleString(format.locale, { style: 'currency', currency, maximumFractionDigits: 20 });
}
