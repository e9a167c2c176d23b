import { Anchor, Group, Stack, Text, Textarea, Title } from '@mantine/core';
import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from 'react';
import { hasCode } from '../../../client/api-error.ts';
import type { RequestForm } from '../../../client/resources/intake.ts';
import type { RequestDetails } from '../../../client/resources/requests.ts';
import { draftToAnswer } from '../../../forms/drafts/rows.ts';
import type { Form, Path } from '../../../forms/form.ts';
import { isObject } from '../../../forms/json.ts';
import { Notice } from '../../common/feedback/notice.tsx';
import { Loaded } from '../../common/feedback/states.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { Panel } from '../../common/layout/panel.tsx';
import { changesBetween } from '../../common/values/changes.ts';
import { ValueSchema } from '../../common/values/value-schema.ts';
import { Values } from '../../common/values/values.tsx';
import { fieldAt, presetAt } from '../../forms/model/fields.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { useLinks } from '../../navigation/links.tsx';
import { useLocalizer, useSession } from '../../session/session.ts';
import { describeClosure, requestTitle, undecidedStatuses } from '../labels.ts';
import { useRequestBackend, useRequestForm } from '../queries.ts';
import classes from '../requests.module.css';
import { DiscardDraft, DraftForm, useRequestDraft } from './draft-form.tsx';
import type { RequestDraft } from './request-draft.ts';

export function AmendRequest({ request }: { request: RequestDetails }): ReactNode {
  const { t } = useI18n();
  const { openRequest } = useLinks();
  const { workflow, runId } = request;
  return (
    <Stack gap="md">
      <div>
        <Title order={2} size="h3">
          {t('Amend “{title}”', { title: requestTitle(request) })}
        </Title>
        <Anchor component="button" type="button" size="sm" lh="24px" onClick={() => openRequest({ runId })}>
          {t('Back to the request')}
        </Anchor>
      </div>
      <Loaded query={useRequestForm(workflow, runId)}>
        {(opened) => <AmendForm request={request} opened={opened} />}
      </Loaded>
    </Stack>
  );
}

interface AmendProps {
  request: RequestDetails;
  opened: RequestForm;
}

function AmendForm({ request, opened }: AmendProps): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const { runs } = useSession().client;
  const { openRequest } = useLinks();
  const toast = useToast();
  const { runId, round, actions, status } = request;
  const { form, sent } = opened;
  const draft = useRequestDraft(opened, {
    runId,
    sent: form ? withoutDefaults(form, sent?.data, []) : sent?.data,
  });
  const reasonField = useRef<HTMLTextAreaElement>(null);
  const [firstRound] = useState(round);
  const [wasTried, setTried] = useState(false);
  const amend = useApiMutation((input: unknown) =>
    draft.sendWith((idempotencyKey) =>
      runs.amend(runId, input, { reason: draft.reason.trim(), idempotencyKey }),
    ),
  );
  // In an effect, so that a user who has navigated away meanwhile is not pulled back.
  const show = useEffectEvent(() => {
    toast({ text: t('Your changes were sent.') });
    openRequest({ runId }, { replace: true });
  });
  useEffect(() => {
    if (amend.data) show();
  }, [amend.data]);
  const isSending = amend.isPending || !!amend.data;
  // An amendment whose response was lost has begun a new round, and must not be called unsent.
  const mayHaveArrived = round > firstRound && amend.isError && !hasCode(amend.error, 'request_closed');
  const isOver = !undecidedStatuses.includes(status) && !isSending && !mayHaveArrived;
  useEffect(() => {
    if (isOver) draft.stopSaving();
  }, [isOver, draft]);
  if (isOver) return <TooLate request={request} opened={opened} draft={draft} />;

  async function send(input: unknown): Promise<void> {
    if (changesBetween(sent?.data, input, new ValueSchema(form?.jsonSchema, form?.uiSchema), []).length === 0)
      throw new Error(t('You have not changed anything.'));
    setTried(true);
    if (draft.reason.trim() === '') return reasonField.current?.focus();
    await amend.mutateAsync(input).catch((cause: unknown) => {
      if (!hasCode(cause, 'request_closed')) throw cause;
      throw new Error(t('Your changes were not sent. They are still here.'), { cause });
    });
  }
  function warning(): string | undefined {
    if (isSending) return undefined;
    if (mayHaveArrived) return t('Your changes seem to have arrived. Sending them again adds nothing.');
    if (!actions.includes('amend')) return describeClosure(localizer, request);
    if (round > firstRound) return t('This request has been amended since you opened this form.');
    return undefined;
  }
  return (
    <>
      <Notice tone="accent">
        {t('When you send your changes, the approvals start again. Those given so far will no longer count.')}
      </Notice>
      <DraftForm
        opened={opened}
        draft={draft}
        runId={runId}
        submitLabel={t('Send changes')}
        warning={warning()}
        notices={
          <Textarea
            ref={reasonField}
            label={t('Why are you changing it?')}
            description={t('The approvers see this, with what you changed.')}
            required
            rows={2}
            value={draft.reason}
            error={wasTried && draft.reason.trim() === '' && t('Give a reason')}
            onChange={({ currentTarget }) => draft.edit(draft.data, currentTarget.value)}
          />
        }
        onSubmit={send}
      />
    </>
  );
}

/** Someone decided first. What was typed stays, to be read or copied. */
function TooLate({ request, opened, draft }: AmendProps & { draft: RequestDraft }): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const { form, sent } = opened;
  // A closed request has no look-ups to ask, but the labels that the form has shown are cached under this key.
  const { key } = useRequestBackend(opened, request.runId);
  const closure = describeClosure(localizer, request);
  if (!draft.isEdited) return <Notice>{closure}</Notice>;
  return (
    <>
      <Notice tone="danger">
        {t('Your changes were not sent.')} {closure}
        {request.status === 'approved' && (
          <div>{t('The approval is for the request as it was before them.')}</div>
        )}
      </Notice>
      <Panel title={t('Your changes (not sent)')}>
        <Values
          value={draftToAnswer(draft.data)}
          before={{ value: sent?.data, labels: sent?.labels }}
          form={form}
          backend={{ key }}
        />
        {draft.reason && (
          <Text size="sm" className={classes.written}>
            {t('Reason: {reason}', { reason: draft.reason })}
          </Text>
        )}
        <Group>
          <DiscardDraft draft={draft} />
        </Group>
      </Panel>
    </>
  );
}

/** Marks the fields that were sent empty as cleared, or the form would fill in their defaults again. */
function withoutDefaults(form: Form, value: unknown, path: Path): unknown {
  if (Array.isArray(value)) return value.map((item, index) => withoutDefaults(form, item, [...path, index]));
  if (!isObject(value)) return value;
  const preset = [...fieldAt(form, path).names].filter(
    (name) => presetAt(form, [...path, name]) !== undefined,
  );
  return Object.fromEntries(
    [...preset, ...Object.keys(value)].map((name) => [
      name,
      withoutDefaults(form, value[name], [...path, name]),
    ]),
  );
}
