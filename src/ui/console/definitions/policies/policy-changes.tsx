import { Stack, Title } from '@mantine/core';
import { type ReactNode, useId, useMemo } from 'react';
import { Muted } from '../../../common/layout/panel.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { SourceText } from '../detail.tsx';
import { changedLines } from './changed-lines.ts';

/** The lines in which a text differs from the version in use. A check cannot tell that a valid number is the wrong one. */
export function PolicyChanges({ inUse, text }: { inUse: string; text: string }): ReactNode {
  const { t } = useI18n();
  const titleId = useId();
  const changes = useMemo(() => changedLines(inUse, text), [inUse, text]);
  const side = (label: string, lines: string[]): ReactNode =>
    lines.length > 0 && (
      <div>
        <Muted>{label}</Muted>
        <SourceText text={lines.join('\n')} />
      </div>
    );
  return (
    <section aria-labelledby={titleId}>
      <Title id={titleId} order={2} size="h6" lh="30px" mb={4}>
        {t('What will change')}
      </Title>
      {changes.length === 0 && <Muted>{t('Nothing yet. This is the text of the version in use.')}</Muted>}
      <Stack gap="md">
        {changes.map(({ line, before, after }) => (
          <Stack key={line} gap={4}>
            {side(after.length > 0 ? t('Before') : t('Removed at line {line}', { line }), before)}
            {side(
              before.length > 0 ? t('After, at line {line}', { line }) : t('Added at line {line}', { line }),
              after,
            )}
          </Stack>
        ))}
      </Stack>
    </section>
  );
}
