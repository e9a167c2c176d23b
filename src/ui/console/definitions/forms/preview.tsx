import { Stack, TagsInput, Text, Textarea } from '@mantine/core';
import { memo, type ReactNode, useState } from 'react';
import { ApiError } from '../../../../client/api-error.ts';
import type { FormPreview, PreviewRequest } from '../../../../client/resources/definitions.ts';
import { ErrorNotice, Notice } from '../../../common/feedback/notice.tsx';
import { Loading } from '../../../common/feedback/states.tsx';
import { StatusTag } from '../../../common/feedback/tag.tsx';
import { Disclosure } from '../../../common/layout/panel.tsx';
import { type ServerCheck, useServerCheck } from '../../../designer/server-check.ts';
import { LazyForm } from '../../../forms/lazy-form.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useSession } from '../../../session/session.ts';
import { StorageItem } from '../../../session/storage-item.ts';
import { taskStatusLabel } from '../../../task/labels.ts';
import classes from '../definitions.module.css';
import { SourceText } from '../detail.tsx';
import type { DefinitionRef } from '../route.ts';

export interface PreviewState {
  context: string;
  setContext(text: string): void;
  roles: string[];
  setRoles(roles: string[]): void;
  checked: ServerCheck<FormPreview & { request: PreviewRequest }>;
}

/** Has the server validate a form's text, and present the form for the sample context and roles. */
export function usePreview(form: string | undefined, base: DefinitionRef | undefined): PreviewState {
  const { locale, timeZone } = useI18n().format;
  const { client, me } = useSession();
  // Keyed by name alone, so that all versions share one sample.
  const stored = new StorageItem<string>('sample-context', me, [base?.name]);
  const [context, setText] = useState(() => stored.read() ?? '');
  function setContext(text: string): void {
    setText(text);
    stored.write(text);
  }
  const [roles, setRoles] = useState<string[]>([]);
  const wanted =
    form === undefined
      ? undefined
      : { form, context: context.trim() === '' ? undefined : context, roles, locale, timeZone };
  const checked = useServerCheck('form', wanted, async (request) => ({
    ...(await client.forms.preview(request)),
    request,
  }));
  return { context, setContext, roles, setRoles, checked };
}

interface Shown {
  form: NonNullable<FormPreview['shown']>['form'];
  request: PreviewRequest;
}

export function Preview({ preview }: { preview: PreviewState }): ReactNode {
  const { context, setContext, roles, setRoles, checked } = preview;
  const { t } = useI18n();
  const { result, error } = checked;
  // The text is invalid for most of the time while it is typed, so the last valid form stays.
  const [shown, setShown] = useState<Shown>();
  if (result?.shown && (result.shown.form !== shown?.form || result.request !== shown.request))
    setShown({ form: result.shown.form, request: result.request });
  const contextError = result?.contextIssues
    .map(({ path, message }) => `${path} ${message}`.trim())
    .join('\n');

  return (
    <Stack gap="sm">
      <Disclosure summary={t('Sample context and roles')}>
        <Stack gap="xs" my="xs">
          <Textarea
            label={t('Context')}
            description={t('What the workflow gives with the task, as YAML or JSON')}
            placeholder="amount: 120"
            styles={{ input: { fontFamily: 'var(--mantine-font-family-monospace)' } }}
            spellCheck={false}
            maxRows={12}
            value={context}
            error={contextError}
            onChange={(event) => setContext(event.currentTarget.value)}
          />
          <TagsInput
            label={t('Roles')}
            description={t('See the form as someone with these roles would. Press Enter after each.')}
            maxTags={100}
            value={roles}
            onChange={setRoles}
          />
        </Stack>
      </Disclosure>
      <ErrorNotice error={error} />
      {result?.warnings?.map(({ path, message }) => (
        <Notice key={path} tone="warning">
          {t('{field}: {problem}', { field: path, problem: message })}
        </Notice>
      ))}
      {result && !result.shown && (
        <Notice tone="warning">
          {result.issues.length > 0
            ? t('The preview will catch up when the form has no problems.')
            : t('The preview will catch up when the sample context has no problems.')}
        </Notice>
      )}
      {shown ? <TrialForm key={JSON.stringify(shown.form)} {...shown} /> : !result && !error && <Loading />}
    </Stack>
  );
}

/** The form, and what a workflow would get from it. */
const TrialForm = memo(({ form, request }: Shown): ReactNode => {
  const { t } = useI18n();
  const { forms } = useSession().client;
  const [answer, setAnswer] = useState<FormPreview['answer']>(null);
  const status = answer && taskStatusLabel(t, { status: 'completed', outcome: answer.outcome });

  async function submit(formData: unknown): Promise<void> {
    setAnswer(null);
    const tried = (await forms.preview({ ...request, formData })).answer;
    if (tried?.issues.length)
      throw new ApiError('invalid_form_data', 'The form data is not valid.', tried.issues);
    setAnswer(tried);
  }

  return (
    <>
      <div className={classes.stage}>
        <LazyForm form={form} submitLabel={t('Try this answer')} onSubmit={submit} />
      </div>
      <Stack gap="xs" role="status">
        {status && (
          <>
            <Text size="sm" fw={600}>
              {t('What the workflow would get')} <StatusTag status={status} />
            </Text>
            <SourceText text={JSON.stringify(answer.data, null, 2)} />
          </>
        )}
      </Stack>
    </>
  );
});
