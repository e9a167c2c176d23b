import { Group, Input, Title } from '@mantine/core';
import { getDefaultRegistry, type ThemeProps } from '@rjsf/core';
import { Templates, Widgets } from '@rjsf/mantine';
import {
  errorId,
  type FieldErrorProps,
  type FieldTemplateProps,
  getSchemaType,
  type RegistryWidgetsType,
  type TitleFieldProps,
  type WidgetProps,
} from '@rjsf/utils';
import { type ComponentType, type ReactNode, useEffect } from 'react';
import { FileWidget } from './file-widget.tsx';
import { unlessHidden } from './hidden-fields.tsx';
import { TimeWidget } from './time-widget.tsx';

const MantineCheckbox = Widgets.CheckboxWidget as ComponentType<WidgetProps>;

/** An unticked box answers "no". Radio buttons have no such default, so that nobody decides by accident. */
function CheckboxWidget(props: WidgetProps): ReactNode {
  const { required, value, onChange } = props;
  useEffect(() => {
    if (required && value === undefined) onChange(false);
  }, [required, value, onChange]);
  return <MantineCheckbox {...props} />;
}

/** An input shows its own errors, but the theme hides those of a group or a list. */
function FieldErrorTemplate({ errors = [], fieldPathId, schema, registry }: FieldErrorProps): ReactNode {
  if (errors.length === 0) return null;
  const type = getSchemaType(schema);
  const isGroup = type === 'object' || (type === 'array' && !registry.schemaUtils.isMultiSelect(schema));
  return (
    <Input.Error id={errorId(fieldPathId)} display={isGroup ? undefined : 'none'}>
      {errors.join('. ')}
    </Input.Error>
  );
}

/** The theme's titles are as large as the task's own. */
function TitleFieldTemplate({ id, title, optionalDataControl }: TitleFieldProps): ReactNode {
  return (
    <Group justify="space-between" mb={6}>
      <Title id={id} order={4} size="h5">
        {title}
      </Title>
      {optionalDataControl}
    </Group>
  );
}

// The theme's own pickers write times that JSON Schema's formats refuse. These use the browser's pickers.
const { DateWidget, DateTimeWidget } = getDefaultRegistry().widgets;

const FieldTemplate = unlessHidden(Templates.FieldTemplate as ComponentType<FieldTemplateProps>);

export const formTheme: ThemeProps = {
  templates: { ...Templates, FieldTemplate, FieldErrorTemplate, TitleFieldTemplate },
  widgets: {
    ...Widgets,
    CheckboxWidget,
    FileWidget,
    DateWidget,
    DateTimeWidget,
    TimeWidget,
  } as RegistryWidgetsType,
};
