import { Textarea } from '@mantine/core';
import type { ReactNode } from 'react';
import { useI18n } from '../i18n/i18n.tsx';

export function ReasonField({
  value,
  onChange,
}: {
  value: string;
  onChange(value: string): void;
}): ReactNode {
  const { t } = useI18n();
  return (
    <Textarea
      label={t('Reason (optional)')}
      description={t('Everyone who can see the task can read it.')}
      minRows={2}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
    />
  );
}

export function reasonOf(typed: string): { reason?: string } {
  return { reason: typed.trim() || undefined };
}
