import { Button, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useMemo, useState } from 'react';
import { hasCode } from '../../../client/api-error.ts';
import type { Form } from '../../../forms/form.ts';
import { isObject } from '../../../forms/json.ts';
import { ErrorNotice, Notice } from '../../common/feedback/notice.tsx';
import { Loading } from '../../common/feedback/states.tsx';
import { PersonPicker } from '../../common/inputs/person-picker.tsx';
import { Muted, Panel } from '../../common/layout/panel.tsx';
import { LazyForm } from '../../forms/lazy-form.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { readOnce } from '../../live/queries.tsx';
import { useLocalizer, useSession } from '../../session/session.ts';
import { useTrialBackend } from './backend.ts';
import { useAttempt } from './card.tsx';
import type { Player } from './use-trial.ts';

/** Chooses the requester, and fills in the request as they would. */
export function StartPanel({ text, player }: { text: string; player: Player }): ReactNode {
  const { t, format, nameOf } = useLocalizer();
  const { client, me } = useSession();
  const [picked, setPicked] = useState<string | null>(player.request?.requester ?? me.userId);
  // The form stays while the picker is being typed in.
  const [requester, setRequester] = useState(picked as string);
  const { locale, timeZone } = format;
  const { data, error } = useQuery({
    queryKey: ['trial', text, requester, locale, timeZone],
    queryFn: async () => (await client.documents.try(text, { requester, locale, timeZone })).request,
    placeholderData: (previous) => previous,
    ...readOnce,
  });
  if (hasCode(error, 'invalid_document'))
    return (
      <Notice tone="warning">
        {t(
          'This workflow has problems, so it cannot be tried yet. Close this window, and fix those that are listed.',
        )}
      </Notice>
    );
  const send = (input: unknown): Promise<void> => player.start({ requester, input });
  const missing = picked === null ? t('Choose who sends the request.') : undefined;
  return (
    <>
      <PersonPicker
        label={t('Who sends the request?')}
        description={t('Their manager, roles and absences are the real ones.')}
        value={picked}
        onChange={(userId) => {
          setPicked(userId);
          if (userId !== null) setRequester(userId);
        }}
      />
      {hasCode(error, 'invalid_argument') ? (
        <Notice tone="warning">{t('This person is not in the directory. Choose someone else.')}</Notice>
      ) : (
        <ErrorNotice error={error} />
      )}
      {data && !data.mayStart && (
        <Notice tone="warning">
          {t('{name} is not among those who may start this workflow. You can still try it.', {
            name: nameOf(requester),
          })}
        </Notice>
      )}
      {!data && !error && <Loading />}
      {data && (
        <Panel title={t('The request')}>
          {data.form ? (
            <RequestForm form={data.form} kept={player.request?.input} missing={missing} onSend={send} />
          ) : (
            <EmptyRequest missing={missing} onSend={send} />
          )}
        </Panel>
      )}
    </>
  );
}

interface SendProps {
  /** Why it cannot be sent yet. */
  missing: string | undefined;
  onSend(input: unknown): Promise<void>;
}

function RequestForm({ form, kept, missing, onSend }: SendProps & { form: Form; kept: unknown }): ReactNode {
  const { t } = useI18n();
  const filled = useMemo(
    () => (isObject(kept) ? { ...form, defaultValues: { ...form.defaultValues, ...kept } } : form),
    [form, kept],
  );
  return (
    <LazyForm
      form={filled}
      backend={useTrialBackend(form)}
      withoutDecision
      submitLabel={t('Send request')}
      beforeSubmit={() => missing}
      onSubmit={onSend}
    />
  );
}

function EmptyRequest({ missing, onSend }: SendProps): ReactNode {
  const { t } = useI18n();
  const [error, attempt] = useAttempt();
  return (
    <Stack gap="sm" align="start">
      <Muted>{missing ?? t('This workflow has no request form.')}</Muted>
      <ErrorNotice error={error} />
      <Button disabled={!!missing} onClick={() => attempt(() => onSend({}))}>
        {t('Send request')}
      </Button>
    </Stack>
  );
}
