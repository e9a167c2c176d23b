import { Button, Stack, Textarea } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import type { Translator } from '../i18n/translator.ts';
import type { SchemaFormProps } from './schema-form.tsx';

/** Stands in for a form where there is no schema to draw one from. */
export function JsonForm({
  submitLabel,
  onSubmit,
}: Pick<SchemaFormProps, 'submitLabel' | 'onSubmit'>): ReactNode {
  const { t } = useI18n();
  const [text, setText] = useState('');
  const submit = useMutation({ mutationFn: async () => onSubmit(parse(text, t)) });
  return (
    <Stack gap="sm">
      <Textarea
        label={t('Input, as JSON')}
        description={t('This workflow has no form. Leave this empty if it needs no input.')}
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

function parse(text: string, t: Translator): unknown {
  try {
    return text.trim() === '' ? undefined : JSON.parse(text);
  } catch (cause) {
    throw new Error(t('This is not JSON: {reason}', { reason: (cause as Error).message }), { cause });
  }
}
