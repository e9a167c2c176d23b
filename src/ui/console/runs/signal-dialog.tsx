import { Button, Checkbox, Stack, Text } from '@mantine/core';
import { type ReactNode, useEffect, useMemo, useRef, useState } from 'react';
import { v4 as randomUuid } from 'uuid';
import { hasCode } from '../../../client/api-error.ts';
import type { DeclaredSignal, Run } from '../../../client/resources/runs.ts';
import type { JsonSchema } from '../../../forms/form.ts';
import { Dialog } from '../../common/dialogs/dialog.tsx';
import { Notice } from '../../common/feedback/notice.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { OptionalSelect, Select } from '../../common/inputs/select.tsx';
import { isBlank, Values } from '../../common/values/values.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { useSession } from '../../session/session.ts';
import { InputForm } from '../common/workflow-input.tsx';

interface Props {
  run: Run;
  signals: DeclaredSignal[];
  onClose(): void;
}

type Answer = { hasReplied: true; reply: unknown } | { hasReplied: false };

export function SignalDialog({ run: { runId, waitingFor = [] }, signals, onClose }: Props): ReactNode {
  const { t } = useI18n();
  const { runs } = useSession().client;
  const toast = useToast();
  const waits = waitingFor.filter(({ kind }) => kind === 'event');
  const isAwaited = (signal: DeclaredSignal): boolean =>
    waits.some(({ names }) => names.includes(signal.name));
  const [name, setName] = useState((signals.find(isAwaited) ?? signals[0])?.name ?? '');
  const [token, setToken] = useState<string>();
  const [dedupKey] = useState(() => randomUuid());
  const [wantsReply, setWantsReply] = useState(false);
  const [answer, setAnswer] = useState<Answer>();
  const waiting = useRef<AbortController>(undefined);
  useEffect(() => () => waiting.current?.abort(), []);
  const signal = signals.find((each) => each.name === name);
  const form = useMemo(() => formOf(signal?.schema ?? null, humanize(name)), [signal, name]);
  const branches = new Map(
    waits.flatMap(({ names, branch }) =>
      branch && names.includes(name) ? [[branch.token, branch.id] as const] : [],
    ),
  );

  const send = useApiMutation(async (entered: unknown) => {
    const branch = token && branches.has(token) ? token : undefined;
    const payload = form.isWrapped ? Object(entered).value : entered;
    if (wantsReply) return setAnswer(await ask(payload, branch));
    const { duplicate } = await runs.signal(runId, name, payload, { dedupKey, branch });
    toast({
      text: duplicate
        ? t('Your earlier try had arrived, so nothing more was sent')
        : t('The signal was sent'),
    });
  });

  async function ask(payload: unknown, branch: string | undefined): Promise<Answer> {
    waiting.current = new AbortController();
    try {
      const options = { dedupKey, branch, signal: waiting.current.signal };
      return { hasReplied: true, reply: await runs.ask(runId, name, payload, options) };
    } catch (error) {
      if (hasCode(error, 'no_reply')) return { hasReplied: false };
      throw error;
    }
  }

  const isWaiting = wantsReply && send.isPending;
  return (
    <Dialog title={t('Send a signal')} size="lg" savesItself={isWaiting || !!answer} onClose={onClose}>
      {answer && <Answered answer={answer} onClose={onClose} />}
      <Stack display={answer && 'none'}>
        <Text size="sm">
          {t('The run takes it as if it came from the usual sender, and records your name with it.')}
        </Text>
        <Select
          data-autofocus
          label={t('Signal')}
          description={
            signal &&
            !isAwaited(signal) &&
            !send.isPending &&
            t('The run is not waiting for this one now. It keeps it until it does.')
          }
          options={signals.map((each) => ({ value: each.name, label: humanize(each.name) }))}
          disabled={isWaiting}
          value={name}
          onChange={setName}
        />
        {branches.size > 0 && (
          <OptionalSelect
            label={t('Branch')}
            emptyLabel={t('Any branch')}
            value={token}
            onChange={setToken}
            options={Array.from(branches, ([value, label]) => ({ value, label }))}
          />
        )}
        <Checkbox
          label={t('Wait for the run’s reply')}
          description={t('Only some workflows reply to a signal.')}
          checked={wantsReply}
          disabled={send.isPending}
          onChange={({ currentTarget }) => setWantsReply(currentTarget.checked)}
        />
        <InputForm
          key={name}
          schema={form.schema}
          jsonLabel={t('Payload')}
          submitLabel={t('Send')}
          onSubmit={(entered) => send.mutateAsync(entered, wantsReply ? {} : { onSuccess: onClose })}
        />
        {isWaiting && (
          <Notice>
            {t(
              'Waiting for the reply. Closing this does not take the signal back, and a reply will be in the timeline.',
            )}
          </Notice>
        )}
      </Stack>
    </Dialog>
  );
}

function Answered({ answer, onClose }: { answer: Answer; onClose(): void }): ReactNode {
  const { t } = useI18n();
  return (
    <Stack>
      {answer.hasReplied ? (
        <Notice tone="success">
          {isBlank(answer.reply) ? t('The run replied, with no value.') : t('The run replied:')}
        </Notice>
      ) : (
        <Notice tone="warning">
          {t('The signal was sent, but no reply will come. The timeline shows what the run did.')}
        </Notice>
      )}
      {answer.hasReplied && !isBlank(answer.reply) && <Values value={answer.reply} />}
      <Button autoFocus ms="auto" onClick={onClose}>
        {t('Done')}
      </Button>
    </Stack>
  );
}

/** A form is an object, so any other payload becomes its one field. A schema that names nothing to enter gives no form. */
function formOf(
  given: DeclaredSignal['schema'],
  title: string,
): { schema: JsonSchema | null; isWrapped?: true } {
  const { $schema, definitions, $defs, ...own } = given ?? {};
  if (own.properties) return { schema: given as JsonSchema };
  const isDescribed = ['type', 'enum', 'const', 'oneOf', 'anyOf', 'allOf', '$ref'].some(
    (keyword) => keyword in own,
  );
  if (!isDescribed || own.type === 'object') return { schema: null };
  const shared = { ...(definitions ? { definitions } : {}), ...($defs ? { $defs } : {}) };
  const schema = { ...shared, type: 'object', properties: { value: { title, ...own } }, required: ['value'] };
  return { schema: schema as JsonSchema, isWrapped: true };
}
