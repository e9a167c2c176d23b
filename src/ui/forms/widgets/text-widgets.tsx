import { getUiOptions, type WidgetProps } from '@rjsf/utils';
import { type ReactNode, useState } from 'react';
import { useField } from '../contexts.ts';
import { Control } from './control.tsx';
import classes from './widgets.module.css';

const inputTypes = new Map<unknown, string>([
  ['password', 'password'],
  ['color', 'color'],
  ['email', 'email'],
  ['uri', 'url'],
  ['url', 'url'],
  ['tel', 'tel'],
]);

export function TextWidget(props: WidgetProps): ReactNode {
  const { schema, options, uiSchema } = props;
  const { textId } = useField();
  const type = inputTypes.get(options.inputType ?? getUiOptions(uiSchema).widget) ?? 'text';
  const examples = Array.isArray(schema.examples) ? [...new Set(schema.examples.map(String))] : undefined;
  // An input drops line breaks. Once the field has had one it stays as it is, or typing would lose the focus.
  const lines = String(props.value ?? '').split(/\r\n?|\n/).length;
  const [hasLines, setHasLines] = useState(false);
  if (lines > 1 && !hasLines) setHasLines(true);
  // No one can move through a read-only text that is cut off, so it wraps.
  if (type !== 'password' && type !== 'color' && (hasLines || props.readonly || props.disabled))
    return (
      <Control
        of={props}
        component="textarea"
        multiline
        rows={lines}
        styles={{ input: { resize: 'none' } }}
      />
    );
  return (
    <>
      <Control
        of={props}
        type={type}
        className={type === 'color' ? classes.short : undefined}
        autoComplete={options.autocomplete ?? (type === 'password' ? 'new-password' : undefined)}
        list={examples && `${textId}-examples`}
      />
      {examples && (
        <datalist id={`${textId}-examples`}>
          {examples.map((example) => (
            <option key={example} value={example} />
          ))}
        </datalist>
      )}
    </>
  );
}

export function TextareaWidget(props: WidgetProps): ReactNode {
  const rows = Number(props.options.rows) || 3;
  const styles = { input: { minHeight: `calc(${rows}lh + 14px)` } };
  return <Control of={props} component="textarea" multiline rows={rows} styles={styles} />;
}
