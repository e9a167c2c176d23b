import { Button, Group, Stack, Textarea, TextInput } from '@mantine/core';
import { Hourglass, Plug } from 'lucide-react';
import { type ReactNode, useMemo, useState } from 'react';
import type { Trial } from '../../../client/resources/trials.ts';
import { getOwn, type JsonObject, attempt as orUndefined } from '../../../forms/json.ts';
import { ErrorNotice } from '../../common/feedback/notice.tsx';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { Disclosure, Muted } from '../../common/layout/panel.tsx';
import { isBlank, Values } from '../../common/values/values.tsx';
import { LazyForm } from '../../forms/lazy-form.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useTrialBackend } from './backend.ts';
import { Card, useAttempt } from './card.tsx';
import { exampleFor } from './example.ts';
import classes from './trial.module.css';
import type { Player } from './use-trial.ts';

// What a trial waits for from outside: a service's answer, a signal, or a time.

interface Props {
  /** The label of its step. */
  title: string;
  now: string;
  player: Player;
}

const noForm = { jsonSchema: {}, uiSchema: {}, defaultValues: {} };

export function CallCard({ call, title, now, player }: Props & { call: Trial['calls'][number] }): ReactNode {
  const { t } = useI18n();
  const { number, payload, resultSchema } = call;
  const service = call.title ?? call.target.split('.').map(humanize).join(': ');
  const backend = useTrialBackend(noForm);
  const [message, setMessage] = useState(t('This is a pretended failure.'));
  const [error, attempt] = useAttempt();
  const fail = (isOutage: boolean): void =>
    attempt(() => player.move({ type: 'failure', call: number, message, isOutage }));
  return (
    <Card icon={Plug} title={title}>
      <Muted>
        {isBlank(payload)
          ? t('“{service}” would be called.', { service })
          : t('“{service}” would be sent this:', { service })}
      </Muted>
      {!isBlank(payload) && <Values value={payload} backend={backend} brief />}
      <div className={classes.answer}>
        {resultSchema && <Muted>{t('What it answers is up to you.')}</Muted>}
        <Pretended
          schema={resultSchema}
          now={now}
          action={t('Pretend that it succeeds')}
          onSend={(result) => player.move({ type: 'result', call: number, result })}
        />
        <Disclosure summary={t('Pretend that it fails')}>
          <Stack gap="xs">
            <TextInput
              label={t('Its message')}
              value={message}
              onChange={({ currentTarget }) => setMessage(currentTarget.value)}
            />
            <ErrorNotice error={error} />
            <Group gap="xs">
              <SmallButton disabled={!message.trim()} onClick={() => fail(false)}>
                {t('It refuses')}
              </SmallButton>
              <SmallButton disabled={!message.trim()} onClick={() => fail(true)}>
                {t('It is down')}
              </SmallButton>
            </Group>
          </Stack>
        </Disclosure>
      </div>
    </Card>
  );
}

export function WaitCard({ wait, title, now, player }: Props & { wait: Trial['waits'][number] }): ReactNode {
  const { t, format } = useI18n();
  const { signals, until } = wait;
  const [error, attempt] = useAttempt();
  return (
    <Card icon={Hourglass} title={title}>
      {until && (
        <Group justify="space-between" gap="xs">
          <Muted>{t('It waits until {time}.', { time: format.instant(until) })}</Muted>
          <SmallButton onClick={() => attempt(() => player.move({ type: 'clock', to: until }))}>
            {t('Go to that time')}
          </SmallButton>
        </Group>
      )}
      <ErrorNotice error={error} />
      {signals.map(({ name, schema }) => (
        <Pretended
          key={name}
          schema={schema}
          now={now}
          action={t('Pretend that “{signal}” arrives', { signal: humanize(name) })}
          onSend={(payload) => player.move({ type: 'signal', name, payload })}
        />
      ))}
    </Card>
  );
}

interface PretendedProps {
  schema: JsonObject | null;
  now: string;
  action: string;
  onSend(value: unknown): Promise<void>;
}

/** A value from outside: a form that is filled in with an example if its shape is known, and otherwise optional JSON. */
function Pretended({ schema, now, action, onSend }: PretendedProps): ReactNode {
  const { t } = useI18n();
  const isFields = schema?.type === 'object';
  const form = useMemo(() => {
    if (!schema || (isFields ? isBlank(schema.properties) : !schema.type)) return undefined;
    const jsonSchema = isFields
      ? schema
      : { type: 'object', properties: { value: { title: t('Value'), ...schema } } };
    return { jsonSchema, defaultValues: exampleFor(jsonSchema, now) as JsonObject };
  }, [schema, isFields, now, t]);
  const [json, setJson] = useState(() => JSON.stringify(exampleFor(schema, now)) ?? '');
  const [error, attempt] = useAttempt();
  if (form) {
    const send = (data: unknown): Promise<void> => onSend(isFields ? data : getOwn(data, 'value'));
    return <LazyForm form={form} withoutDecision submitLabel={action} onSubmit={send} />;
  }
  const value: unknown = orUndefined(() => JSON.parse(json));
  const isUnreadable = value === undefined && json.trim() !== '';
  return (
    <Stack gap="xs">
      <ErrorNotice error={error} />
      <Button className={classes.start} disabled={isUnreadable} onClick={() => attempt(() => onSend(value))}>
        {action}
      </Button>
      <Disclosure summary={t('Add data to it')}>
        <Textarea
          label={t('Data, as JSON')}
          spellCheck={false}
          value={json}
          error={isUnreadable && t('This is not valid JSON.')}
          onChange={({ currentTarget }) => setJson(currentTarget.value)}
        />
      </Disclosure>
    </Stack>
  );
}
