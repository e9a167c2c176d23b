import type { WidgetProps } from '@rjsf/utils';
import type { ReactNode } from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import { Control } from './control.tsx';
import { type Parsed, useTyped } from './use-typed.ts';
import classes from './widgets.module.css';
import { instantOf, offsetAt, wallClock } from './zones.ts';

export function DateWidget(props: WidgetProps): ReactNode {
  const { t } = useI18n();
  return (
    <NativeInput
      of={props}
      type="date"
      max="9999-12-31"
      shown={props.value ?? ''}
      incomplete={t('Enter a complete date')}
      parse={(value) => ({ value })}
    />
  );
}

/** The format `time` needs an offset from UTC, which a time input lacks. It gets the viewer's. */
export function TimeWidget(props: WidgetProps): ReactNode {
  const { t, format } = useI18n();
  const offset = props.schema.format === 'time' ? offsetAt(Date.now(), format.timeZone) : '';
  const value = String(props.value ?? '');
  const ms = offset && /(Z|[+-]\d\d:\d\d)$/i.test(value) ? Date.parse(`2000-01-01T${value}`) : Number.NaN;
  return (
    <NativeInput
      of={props}
      type="time"
      shown={Number.isNaN(ms) ? value.replace(/^(\d\d:\d\d):00$/, '$1') : wallClock(ms, offset).slice(11)}
      incomplete={t('Enter a complete time')}
      parse={(time) => ({ value: time.padEnd(8, ':00') + offset })}
    />
  );
}

export function DateTimeWidget(props: WidgetProps): ReactNode {
  const { t, format } = useI18n();
  const ms = Date.parse(props.value);
  return (
    <NativeInput
      of={props}
      type="datetime-local"
      max="9999-12-31T23:59"
      shown={Number.isNaN(ms) ? '' : wallClock(ms, offsetAt(ms, format.timeZone))}
      incomplete={t('Enter a complete date and time')}
      parse={(wall) => {
        const value = instantOf(wall, format.timeZone);
        return value ? { value } : { fault: t('The clocks skip this time. Choose another') };
      }}
    />
  );
}

interface Props {
  of: WidgetProps;
  type: string;
  max?: string;
  shown: string;
  incomplete: string;
  parse(text: string): Parsed;
}

function NativeInput({ of: widget, shown, incomplete, parse, ...input }: Props): ReactNode {
  const typed = useTyped(widget, shown);
  // Half a date gives no text and no change event, and would pass for a field that was left empty.
  const read = ({ value, validity }: HTMLInputElement): void =>
    typed.type(value, validity.badInput ? { fault: incomplete } : value ? parse(value) : {});
  return (
    <Control
      {...input}
      of={widget}
      className={classes.short}
      value={typed.text}
      onChange={(event) => read(event.currentTarget)}
      onKeyUp={({ currentTarget }) => currentTarget.value || read(currentTarget)}
      onBlur={({ currentTarget }) => {
        if (!currentTarget.value) read(currentTarget);
        typed.leave();
      }}
    />
  );
}
