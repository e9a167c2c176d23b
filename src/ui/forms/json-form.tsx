import { Button, Stack, Textarea } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { SchemaFormProps } from './schema-form.tsx';

/** Stands in for a form where there is no schema to draw one from. */
export function JsonForm({
  submitLabel,
  onSubmit,
}: Pick<SchemaFormProps, 'submitLabel' | 'onSubmit'>): ReactNode {
  const [text, setText] = useState('');
  const submit = useMutation({ mutationFn: async () => onSubmit(parse(text)) });
  return (
    <Stack gap="sm">
      <Textarea
        label="Input, as JSON"
        description="This workflow has no form. Leave this empty if it needs no input."
        styles={{ input: { fontFamily: 'var(--mantine-font-family-monospace)' } }}
        spellCheck={false}
        value={text}
        error={submit.error?.message}
        onChange={(event) => setText(event.currentTarget.value)}
      />
      <Button loading={submit.isPending} me="auto" onClick={() => submit.mutate()}>
        {submitLabel}
      </Button>
    </Stack>
  );
}

function parse(text: string): unknown {
  try {
    return text.trim() === '' ? undefined : JSON.parse(text);
  } catch (cause) {
    throw new Error(`This is not JSON: ${(cause as Error).message}`, { cause });
  }
}
