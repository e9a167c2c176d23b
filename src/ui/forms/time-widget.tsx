import { getDefaultRegistry } from '@rjsf/core';
import type { WidgetProps } from '@rjsf/utils';
import dayjs from 'dayjs';
import type { ComponentType, ReactNode } from 'react';

const TimeInput = getDefaultRegistry().widgets.TimeWidget as ComponentType<WidgetProps>;

const offset = /(Z|[+-]\d\d:\d\d)$/i;

/** The format `time` needs an offset from UTC, which a time input lacks. It gets the viewer's. */
export function TimeWidget(props: WidgetProps): ReactNode {
  const { schema, value, onChange } = props;
  if (schema.format !== 'time') return <TimeInput {...props} />;
  return (
    <TimeInput
      {...props}
      value={typeof value === 'string' ? value.replace(offset, '') : value}
      onChange={(time?: string) => onChange(time && time + dayjs().format('Z'))}
    />
  );
}
