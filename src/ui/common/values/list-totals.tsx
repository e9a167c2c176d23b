import type { ReactNode } from 'react';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { moneyOf } from './money.ts';
import { totalsOf } from './totals.ts';
import type { ValueSchema } from './value-schema.ts';
import classes from './values.module.css';

/** Stands under a list of rows, and covers those that are not shown yet too. */
export function ListTotals({ rows, schema }: { rows: readonly unknown[]; schema: ValueSchema }): ReactNode {
  const { t, format } = useI18n();
  return totalsOf(rows, schema).map(({ name, field, amount }) => (
    <p key={name} className={classes.total}>
      {t('Total of “{field}”', { field: field.title ?? humanize(name) })}{' '}
      <strong>{moneyOf(field.setting('currency'), format.locale).format(amount)}</strong>
    </p>
  ));
}
