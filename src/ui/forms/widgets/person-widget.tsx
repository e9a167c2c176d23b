import type { WidgetProps } from '@rjsf/utils';
import type { ReactNode } from 'react';
import { PersonPicker } from '../../common/inputs/person-picker.tsx';
import { useField } from '../contexts.ts';
import { useParsedText } from './control.tsx';
import classes from './widgets.module.css';

export function PersonWidget(props: WidgetProps): ReactNode {
  const { id, value, schema, options, required, disabled, readonly } = props;
  const { title, errors } = useField();
  const typed = useParsedText(props, '');
  return (
    <div className={classes.person}>
      <PersonPicker
        id={id.replace(/\s/g, '_')}
        label={title}
        description={options.description ?? schema.description}
        error={errors.join('\n') || undefined}
        required={required}
        disabled={disabled || readonly}
        value={value ?? null}
        onChange={(userId) => typed.type('', { value: userId ?? undefined })}
        initialText={typed.text}
        onUnresolved={(text, error) => typed.type(text, { error })}
      />
    </div>
  );
}
