import { Group, Radio, Stack, Title } from '@mantine/core';
import { type ReactNode, useEffect, useEffectEvent, useState } from 'react';
import { hasCode } from '../../../client/api-error.ts';
import type { RequestForm } from '../../../client/resources/intake.ts';
import { canonicalJson } from '../../../forms/json.ts';
import { EmptyState, Loaded } from '../../common/feedback/states.tsx';
import { Panel } from '../../common/layout/panel.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { useLinks } from '../../navigation/links.tsx';
import { workflowTitle } from '../../runs/labels.ts';
import { useWorkflows } from '../../runs/queries.ts';
import { useSession } from '../../session/session.ts';
import { useRequestForm } from '../queries.ts';
import { DraftForm, useRequestDraft } from './draft-form.tsx';
import { FormChange } from './form-change.tsx';

interface SentProps {
  onSent?(runId: string): void;
}

type Started = { runId: string } | undefined;

export function NewRequest({ kind, onSent }: SentProps & { kind: string | undefined }): ReactNode {
  const { t } = useI18n();
  const { openRequest } = useLinks();
  // Someone may have just published one.
  const query = useWorkflows({ staleTime: 0 });
  return (
    <Loaded query={query}>
      {(workflows) => {
        if (workflows.length === 0)
          return (
            <EmptyState title={t('Nothing to request')}>
              {t('There is nothing that you can request here.')}
            </EmptyState>
          );
        const chosen = workflows.length === 1 ? workflows[0] : workflows.find(({ id }) => id === kind);
        return (
          <Stack gap="lg">
            <Title order={2} size="h3">
              {t('New request')}
            </Title>
            {workflows.length > 1 && (
              <Radio.Group
                label={t('What would you like to request?')}
                value={chosen?.id ?? null}
                onChange={(workflow) => openRequest({ workflow }, { replace: true })}
              >
                <Group gap="sm" mt="xs">
                  {workflows.map((workflow) => (
                    <Radio
                      key={workflow.id}
                      value={workflow.id}
                      label={workflowTitle(workflow)}
                      flex="0 1 220px"
                      py={4}
                    />
                  ))}
                </Group>
              </Radio.Group>
            )}
            {chosen && (
              <Panel key={chosen.id} title={workflowTitle(chosen)}>
                <ChosenForm workflow={chosen.id} onSent={onSent} />
              </Panel>
            )}
          </Stack>
        );
      }}
    </Loaded>
  );
}

function ChosenForm({ workflow, onSent }: SentProps & { workflow: string }): ReactNode {
  return (
    <Loaded query={useRequestForm(workflow)}>
      {(opened) => <OpenForm opened={opened} onSent={onSent} />}
    </Loaded>
  );
}

function OpenForm({ opened: first, onSent }: SentProps & { opened: RequestForm }): ReactNode {
  const { t, format } = useI18n();
  const { runs, intake } = useSession().client;
  const { openRequest } = useLinks();
  const [opened, setOpened] = useState(first);
  const draft = useRequestDraft(first);
  async function send({ workflow, form, version }: RequestForm, input: unknown): Promise<Started> {
    try {
      return await draft.sendWith((idempotencyKey) =>
        runs.start(workflow, form ? input : undefined, { idempotencyKey, expectedVersion: version }),
      );
    } catch (error) {
      if (!hasCode(error, 'version_conflict')) throw error;
      const inUse = await intake.get(workflow, { locale: format.locale, timeZone: format.timeZone });
      if (inUse.version === version) throw error;
      // A change to the steps alone is nothing that the requester could act on.
      if (canonicalJson(inUse.form) === canonicalJson(form)) return send(inUse, input);
      setOpened(inUse);
      return undefined;
    }
  }
  const start = useApiMutation(async (input: unknown) => {
    const started = await send(opened, input);
    if (started) onSent?.(started.runId);
    return started?.runId;
  });
  // In an effect, so that a user who has navigated away meanwhile is not pulled back.
  const show = useEffectEvent((runId: string) => openRequest({ runId }));
  useEffect(() => {
    if (start.data) show(start.data);
  }, [start.data]);
  return (
    <DraftForm
      key={opened.version}
      opened={opened}
      draft={draft}
      submitLabel={t('Send request')}
      onSubmit={start.mutateAsync}
      notices={
        (opened !== first || draft.resumed) && (
          <FormChange
            form={opened.form}
            earlier={opened === first ? undefined : first.form}
            data={draft.data}
          />
        )
      }
    />
  );
}
