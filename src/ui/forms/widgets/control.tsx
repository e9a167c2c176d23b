import { Input, type InputProps, InputWrapperContext } from '@mantine/core';
import type { WidgetProps } from '@rjsf/utils';
import type { ComponentProps, ComponentType, ReactNode } from 'react';
import { useDescribed } from '../contexts.ts';
import classes from './widgets.module.css';

type Attributes = InputProps &
  Omit<ComponentProps<'input'>, 'size'> & { component?: 'textarea' | 'select'; rows?: number };

const Box = Input as ComponentType<Attributes>;

/** The box of a text, number, date or choice, tied to its field. */
export function Control({ of: widget, ...attributes }: Attributes & { of: WidgetProps }): ReactNode {
  const { id, placeholder, required, disabled, readonly } = widget;
  const described = useDescribed();
  // Mantine's input takes its id and description from here, and overrides any that it is given.
  const wrapper = {
    inputId: id,
    describedBy: described['aria-describedby'],
    offsetTop: false,
    offsetBottom: false,
    getStyles: null,
    labelId: undefined,
  };
  return (
    <InputWrapperContext value={wrapper}>
      <Box
        classNames={{ input: classes.control, section: classes.section }}
        error={described['aria-invalid']}
        placeholder={placeholder || undefined}
        aria-required={required}
        disabled={disabled}
        readOnly={readonly}
        {...attributes}
      />
    </InputWrapperContext>
  );
}
