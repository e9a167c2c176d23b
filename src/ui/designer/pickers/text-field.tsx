import { Textarea, TextInput } from '@mantine/core';
import type { ChangeEvent, ReactNode } from 'react';
import { Issues } from '../issues.tsx';
import type { Source } from '../source.ts';
import { CustomValue } from './custom-value.tsx';

interface Props {
  source: Source;
  label: string;
  description?: string;
  placeholder?: string;
  /** An emptied one keeps its place in the text. */
  required?: boolean;
  multiline?: boolean;
}

/** Edits text in which no expression is read. */
export function TextField({ source, multiline, ...props }: Props): ReactNode {
  const value = source.value ?? '';
  if (typeof value === 'object') return <CustomValue source={source} label={props.label} />;
  const control = {
    ...props,
    withAsterisk: false,
    value: String(value),
    onChange: ({ currentTarget }: ChangeEvent<{ value: string }>) =>
      source.set(currentTarget.value || (props.required ? '' : undefined)),
  };
  return (
    <div>
      {multiline ? <Textarea minRows={2} {...control} /> : <TextInput {...control} />}
      <Issues source={source} />
    </div>
  );
}
