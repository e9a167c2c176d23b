import { Button, Group, Text } from '@mantine/core';
import { useWindowEvent } from '@mantine/hooks';
import { type QueryClient, useQueryClient } from '@tanstack/react-query';
import { type ReactNode, useEffect, useState, useSyncExternalStore } from 'react';
import type { RequestForm } from '../../../client/resources/intake.ts';
import { draftToAnswer } from '../../../forms/drafts/rows.ts';
import type { Form } from '../../../forms/form.ts';
import { memoize } from '../../../forms/json.ts';
import { ConfirmDialog } from '../../common/dialogs/form-dialog.tsx';
import { useLeaveWarning } from '../../common/dialogs/leave-guard.ts';
import { Notice } from '../../common/feedback/notice.tsx';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { FormView, type FormViewProps } from '../../forms/form-view.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import { draftsKey, useRequestBackend } from '../queries.ts';
import { ExpectedStages } from './expected-stages.tsx';
import { RequestDraft } from './request-draft.ts';

/** A workflow without an input still needs its button. */
const noFields: Form = { jsonSchema: { type: 'object' }, uiSchema: {}, defaultValues: {} };

// Keyed by the query cache, so that they are dropped when the user changes.
const draftsIn = memoize((_: QueryClient) => new Map<string, RequestDraft>());

/** The draft of a new request, or of an amendment that begins with `sent`. */
export function useRequestDraft(
  opened: RequestForm,
  amending?: { runId: string; sent: unknown },
): RequestDraft {
  const { client, me } = useSession();
  const cache = useQueryClient();
  const [draft] = useState(() => {
    const id = amending?.runId ?? opened.workflow;
    const earlier = draftsIn(cache).get(id);
    if (earlier?.isBusy) return earlier;
    const form = opened.form ?? noFields;
    const fresh = new RequestDraft({
      intake: client.intake,
      me,
      opened,
      form,
      runId: amending?.runId,
      initial: amending ? amending.sent : form.defaultValues,
      onSaved: () => void cache.invalidateQueries({ queryKey: draftsKey }),
    });
    draftsIn(cache).set(id, fresh);
    return fresh;
  });
  useSyncExternalStore(draft.subscribe, draft.read);
  useWindowEvent('visibilitychange', draft.save);
  useWindowEvent('online', draft.save);
  useWindowEvent('beforeunload', draft.save);
  useEffect(() => {
    draft.save();
    return draft.save;
  }, [draft]);
  useLeaveWarning(() => draft.isAtRisk);
  return draft;
}

interface DraftFormProps
  extends Pick<FormViewProps, 'submitLabel' | 'notices' | 'warning' | 'beforeSubmit' | 'onSubmit'> {
  opened: RequestForm;
  draft: RequestDraft;
  /** The request that it amends. */
  runId?: string;
}

/** A request's form, with its draft and who will be asked. */
export function DraftForm({ opened, draft, runId, notices, ...props }: DraftFormProps): ReactNode {
  const { t } = useI18n();
  const backend = useRequestBackend(opened, runId);
  const statusTexts = {
    untouched: '',
    saving: t('Saving…'),
    saved: t('Draft saved'),
    failed: t('Not saved yet'),
    too_large: t('Too large to save as a draft'),
  };
  const hasFailed = draft.status === 'failed' || draft.status === 'too_large';
  return (
    <>
      {draft.resumed && (
        <Notice>
          {draft.resumed === 'tried'
            ? t('You began this earlier. If it has already arrived, sending it again adds nothing.')
            : t('You began this earlier, and have not sent it.')}
        </Notice>
      )}
      <FormView
        key={draft.generation}
        {...props}
        withoutDecision
        form={opened.form ?? noFields}
        backend={backend}
        data={draft.data}
        uploads={draft.uploads}
        storage={draft.storage}
        onChange={(data) => draft.edit(data)}
        notices={
          <>
            {notices}
            {opened.hasPreview && (
              <ExpectedStages workflow={opened.workflow} runId={runId} input={draftToAnswer(draft.data)} />
            )}
            {draft.wasSent ? <AlreadySent draft={draft} /> : <Conflict draft={draft} />}
          </>
        }
        aside={
          <Group gap="xs" justify="end">
            {/* Screen readers announce only failures, not each save. */}
            <Text span size="xs" c="dimmed">
              {!hasFailed && statusTexts[draft.status]}
            </Text>
            <Text span size="xs" c="var(--bf-warning)" role="status">
              {hasFailed && statusTexts[draft.status]}
            </Text>
            <DiscardDraft draft={draft} />
          </Group>
        }
      />
    </>
  );
}

function Conflict({ draft }: { draft: RequestDraft }): ReactNode {
  const { t } = useI18n();
  if (!draft.conflict) return null;
  const { other } = draft.conflict;
  return (
    <Notice tone="warning">
      {other
        ? t('This draft has been changed in another window or on another device. Which version do you want?')
        : t(
            'This draft has been sent or discarded since. What you typed is still here, and cannot be sent twice.',
          )}
      <Group gap="xs" mt={8}>
        <SmallButton onClick={() => draft.keepMine()}>{t('Keep this version')}</SmallButton>
        <SmallButton onClick={() => draft.takeOther()}>
          {other ? t('Use the other version') : t('Start over')}
        </SmallButton>
      </Group>
    </Notice>
  );
}

export function DiscardDraft({ draft }: { draft: RequestDraft }): ReactNode {
  const { t } = useI18n();
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      {(draft.isEdited || draft.resumed) && (
        <Button variant="subtle" color="gray" size="compact-sm" onClick={() => setAsking(true)}>
          {t('Discard draft')}
        </Button>
      )}
      {isAsking && (
        <ConfirmDialog
          title={t('Discard this draft?')}
          submitLabel={t('Discard')}
          destructive
          onConfirm={() => draft.discard()}
          onClose={() => setAsking(false)}
        >
          {t('What you have entered and not sent will be deleted, with its files.')}
        </ConfirmDialog>
      )}
    </>
  );
}

/** For an attempt that seemed to fail but did arrive, or that another device made, when the form has changed since. */
function AlreadySent({ draft }: { draft: RequestDraft }): ReactNode {
  const { t } = useI18n();
  return (
    <Notice tone="danger">
      {t('This was already sent, before your latest changes. You will find it in the list.')}
      <SmallButton display="block" mt={8} onClick={() => draft.renew()}>
        {t('Keep this as a new draft')}
      </SmallButton>
    </Notice>
  );
}
