import { Button, Menu } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import type { ReactNode } from 'react';
import { unreachable } from '../../client/api-error.ts';
import { explain } from '../common/failure.tsx';
import { useToast } from '../common/toasts.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useSession } from '../session/session.ts';

const keptForDownloadMs = 60_000;

/** The whole audit trail that the person may see. A plain link would not carry a token. */
export function ExportMenu(): ReactNode {
  const { t } = useI18n();
  const { client } = useSession();
  const toast = useToast();
  const download = useMutation({
    async mutationFn(format: 'csv' | 'json') {
      const response = await client.tasks.exportAudit({ format });
      // An export that breaks off must not be saved as if it were whole.
      const href = URL.createObjectURL(await response.blob().catch(() => Promise.reject(unreachable())));
      Object.assign(document.createElement('a'), { href, download: `audit.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), keptForDownloadMs);
    },
    onError: (error) => toast({ tone: 'danger', text: explain(t, error) }),
  });
  return (
    <Menu position="bottom-end" withinPortal={false} floatingStrategy="fixed">
      <Menu.Target>
        <Button variant="default" size="xs" leftSection={<Download size={14} />} loading={download.isPending}>
          {t('Export the audit trail')}
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Item onClick={() => download.mutate('csv')}>{t('For a spreadsheet (CSV)')}</Menu.Item>
        <Menu.Item onClick={() => download.mutate('json')}>{t('For a program (JSON)')}</Menu.Item>
      </Menu.Dropdown>
    </Menu>
  );
}
