import { Anchor } from '@mantine/core';
import type { ReactNode } from 'react';
import { formatPath } from '../../../core/errors.ts';
import { getOwn } from '../../../forms/json.ts';
import type { Labels, LookupValue } from '../../../lookups/lookup.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useNames } from '../../session/session.ts';
import { Disclosure } from '../layout/panel.tsx';
import { FileLink } from './file-link.tsx';
import { type LookupSource, useLookupLabel } from './lookup-label.ts';
import { amountOf, moneyOf } from './money.ts';
import type { ValueSchema } from './value-schema.ts';

interface Props {
  value: unknown;
  schema: ValueSchema;
  labels: Labels | undefined;
}

const day = /^\d{4}-\d\d-\d\d$/;
const instant = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;
const timeOfDay = /^\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;
const attachment = /^attachment:[\da-f-]{36}$/i;
const uuid = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const inlineFile = /^data:[\w.+/-]*(;[^;,]*)*;base64,/;
const address = /^https?:\/\/\S+$/i;

/** Formats a string, number or boolean. */
export function SingleValue({ value, schema, labels }: Props): ReactNode {
  const { t, format } = useI18n();
  const { widget, path } = schema;
  const text = String(value);
  const label = getOwn(labels, formatPath(path)) ?? schema.labelOf(value);
  if (label !== undefined) return String(label);
  if (typeof value === 'boolean') return value ? t('Yes') : t('No');
  const lookup = schema.setting('lookup');
  if (typeof lookup === 'string')
    return <LookupLabel source={{ name: lookup, path }} value={value as LookupValue} />;
  const currency = schema.setting('currency');
  const amount = widget === 'money' || currency ? amountOf(value) : undefined;
  if (amount !== undefined) return moneyOf(currency, format.locale).format(amount);
  if (typeof value === 'number') return format.number(value);
  if (widget === 'password') return '••••••••';
  if (widget === 'person') return <PersonName userId={text} />;
  if (attachment.test(text) || inlineFile.test(text.slice(0, 1000))) return <FileLink reference={text} />;
  if (uuid.test(text)) return <Disclosure summary={t('Reference')}>{text}</Disclosure>;
  const todayMs = timeOfDay.test(text) ? Date.parse(new Date().toJSON().slice(0, 11) + text) : Number.NaN;
  if (!Number.isNaN(todayMs))
    return new Date(todayMs).toLocaleTimeString(format.locale, {
      timeStyle: 'short',
      timeZone: format.timeZone,
    });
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

function LookupLabel({ source, value }: { source: LookupSource; value: LookupValue }): ReactNode {
  const { t } = useI18n();
  return useLookupLabel(source, value) ?? t('Loading…');
}

function PersonName({ userId }: { userId: string }): ReactNode {
  return useNames()(userId);
}

/** `Date` would read February 30 as a day in March. */
function isRealDay(text: string): boolean {
  return new Date(text).toJSON()?.startsWith(text) ?? false;
}
