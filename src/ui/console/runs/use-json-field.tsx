import { Textarea } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { useI18n } from '../../i18n/i18n.tsx';

/** A field for a value that has no form. `read` gives undefined for an empty one, and throws if it is not JSON. */
export function useJsonField(label: string): { field: ReactNode; read(): unknown } {
  const { t } = useI18n();
  const [text, setText] = useState('');
  return {
    field: (
      <Textarea
        label={label}
        description={t('As JSON. Leave it empty if none is needed.')}
        styles={{ input: { fontFamily: 'var(--mantine-font-family-monospace)' } }}
        spellCheck={false}
        value={text}
        onChange={(event) => setText(event.currentTarget.value)}
      />
    ),
    read() {
      try {
        return text.trim() === '' ? undefined : JSON.parse(text.trim());
      } catch (cause) {
        throw new Error(t('This is not JSON: {problem}', { problem: (cause as Error).message }), { cause });
      }
    },
  };
}
