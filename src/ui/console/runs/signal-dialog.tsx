import { Stack, Text } from '@mantine/core';
import { type ReactNode, useMemo, useState } from 'react';
import { v4 as randomUuid } from 'uuid';
import type { DeclaredSignal, Run } from '../../../client/resources/runs.ts';
import type { JsonSchema } from '../../../forms/form.ts';
import { Dialog } from '../../common/dialogs/dialog.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { OptionalSelect, Select } from '../../common/inputs/select.tsx';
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
    const { duplicate } = await runs.signal(runId, name, payload, { dedupKey, branch });
    toast({
      text: duplicate
        ? t('Your earlier try had arrived, so nothing more was sent')
        : t('The signal was sent'),
    });
  });

  return (
    <Dialog title={t('Send a signal')} size="lg" onClose={onClose}>
      <Stack>
        <Text size="sm">
          {t('The run takes it as if it came from the usual sender, and records your name with it.')}
        </Text>
        <Select
          data-autofocus
          label={t('Signal')}
          description={
            signal &&
            !isAwaited(signal) &&
            t('The run is not waiting for this one now. It keeps it until it does.')
          }
          options={signals.map((each) => ({ value: each.name, label: humanize(each.name) }))}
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
        <InputForm
          key={name}
          schema={form.schema}
          jsonLabel={t('Payload')}
          submitLabel={t('Send')}
          onSubmit={(entered) => send.mutateAsync(entered, { onSuccess: onClose })}
        />
      </Stack>
    </Dialog>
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
