import { Button, Group, TextInput } from '@mantine/core';
import { type FormEvent, type ReactNode, useState } from 'react';
import { Failure } from '../common/failure.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useWrite } from '../live/use-write.ts';
import { useSession } from '../session/session.ts';
import classes from './settings.module.css';

export function WebhookForm({ savedUrl }: { savedUrl: string | undefined }): ReactNode {
  const { t } = useI18n();
  const { notifications } = useSession().client;
  const [url, setUrl] = useState(savedUrl ?? '');
  const [secret, setSecret] = useState<string>();
  const write = useWrite(async (wanted: string | null) => {
    const saved = await (wanted === null
      ? notifications.removeWebhook()
      : notifications.setWebhook({ url: wanted }));
    setUrl(saved?.url ?? '');
    setSecret(saved?.secret);
  });
  function submit(event: FormEvent): void {
    event.preventDefault();
    if (!write.isPending) write.mutate(url);
  }

  const isRefused = (write.error as { code?: string } | null)?.code === 'invalid_argument';
  return (
    <form noValidate className={classes.form} onSubmit={submit}>
      <TextInput
        type="url"
        label={t('Webhook address')}
        description={t('Your notifications are also sent to this address.')}
        error={isRefused && t('Enter a public address that starts with https:// and holds no password.')}
        value={url}
        onChange={(event) => setUrl(event.currentTarget.value)}
      />
      {secret && (
        <TextInput
          readOnly
          label={t('Signing secret')}
          description={t('Copy it now. It is not shown again.')}
          value={secret}
          onFocus={(event) => event.currentTarget.select()}
        />
      )}
      <Failure error={isRefused ? null : write.error} />
      <Group justify="end" gap="xs">
        {savedUrl && (
          <Button variant="default" onClick={() => write.mutate(null)}>
            {t('Remove webhook')}
          </Button>
        )}
        <Button type="submit" variant="default">
          {savedUrl ? t('Save with a new secret') : t('Add webhook')}
        </Button>
      </Group>
    </form>
  );
}
