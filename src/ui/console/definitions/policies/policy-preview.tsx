import { Group, Stack, Text, Textarea } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { StagePreview } from '../../../../approvals/preview.ts';
import { hasCode } from '../../../../client/api-error.ts';
import { ErrorNotice, Notice } from '../../../common/feedback/notice.tsx';
import { Tag } from '../../../common/feedback/tag.tsx';
import { PersonPicker } from '../../../common/inputs/person-picker.tsx';
import { Muted } from '../../../common/layout/panel.tsx';
import { humanize } from '../../../i18n/formats.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useLocalizer, useSession } from '../../../session/session.ts';
import { attentionText, formatAssignees } from '../../../task/labels.ts';
import classes from '../definitions.module.css';
import { useServerCheck } from '../editor/editor-state.ts';
import { readYaml } from './policy-text.ts';

interface PolicyPreviewProps {
  /** Of a published policy. */
  name: string | undefined;
  /** Undefined while it has problems. */
  text: string | undefined;
  /** The sample request to start with. */
  sample: string;
}

/** Who would be asked for a sample request, and why. It sends nothing to anyone. */
export function PolicyPreview({ name, text, sample }: PolicyPreviewProps): ReactNode {
  const { t } = useI18n();
  const { client, me } = useSession();
  const [values, setValues] = useState(sample);
  const [chosen, setRequester] = useState<string | null>();
  const requester = chosen === undefined ? me.userId : chosen;
  const wanted = text === undefined ? undefined : { text, values, requester };
  const { result, error, isCurrent } = useServerCheck(`preview ${name}`, wanted, async (request) => {
    const contextData = await readYaml(request.values).then(
      (read) => read ?? {},
      () => undefined,
    );
    if (typeof contextData !== 'object' || Array.isArray(contextData))
      throw new Error(t('Write each value on a line of its own, such as “total: 1200”.'));
    return client.approvalPolicies.preview(request.text, {
      requester: request.requester ?? undefined,
      contextData: { ...contextData },
    });
  });
  return (
    <Stack gap="sm">
      <PersonPicker label={t('Requester')} value={requester} onChange={setRequester} />
      <Textarea
        label={t('Sample request')}
        description={t('The values that the policy reads. Nothing is sent to anyone.')}
        styles={{ input: { fontFamily: 'var(--mantine-font-family-monospace)' } }}
        spellCheck={false}
        maxRows={12}
        value={values}
        onChange={(event) => setValues(event.currentTarget.value)}
      />
      {!wanted && <Muted>{t('The stages will appear here when the policy has no problems.')}</Muted>}
      {wanted && hasCode(error, 'invalid_policy') ? (
        <Notice tone="warning">
          {t('This request would get stuck. {problem}', { problem: error.message })}
        </Notice>
      ) : (
        wanted && <ErrorNotice error={error} />
      )}
      {result && (
        <ol className={classes.stages} aria-label={t('Stages')} aria-busy={!isCurrent}>
          {result.stages.map((stage) => (
            <Stage key={stage.name} stage={stage} hasRequester={!!chosen} />
          ))}
        </ol>
      )}
      {result?.stages.every(({ applies }) => !applies) && (
        <Notice tone="warning">
          {t('No stage applies, so this request would be approved without a vote.')}
        </Notice>
      )}
    </Stack>
  );
}

function Stage({ stage, hasRequester }: { stage: StagePreview; hasRequester: boolean }): ReactNode {
  const { name, when, applies, parallel, quorum, assignment, people, passedOver, escalated } = stage;
  const localizer = useLocalizer();
  const { t, format, nameOf } = localizer;
  const { me } = useSession();
  // That the administrator has no manager says nothing about the policy.
  const needsRequester = !hasRequester && stage.attention?.cause === 'no_manager';
  const attention = needsRequester ? null : stage.attention;
  const condition = when?.replace(/^\$\{(.*)\}$/s, '$1').replaceAll('contextData.', '');
  const asked = me.hasDirectory
    ? formatAssignees(localizer, { users: people, roles: [] })
    : formatAssignees(localizer, assignment);
  const passed = passedOver.map(({ userId, why }) => {
    const facts = { name: nameOf(userId) };
    return {
      unknown: t('{name} is passed over: they cannot answer tasks.', facts),
      excluded: t('{name} is passed over: they have a part in the request.', facts),
      not_eligible: t('{name} is passed over: they do not meet its conditions, such as a limit.', facts),
      away: t('{name} is passed over: they are away, and no one can stand in.', facts),
    }[why];
  });
  const reasons = [
    needsRequester && t('It goes to the requester’s manager. Choose a requester to see who that is.'),
    condition === undefined && t('Every request has this stage.'),
    condition &&
      (applies
        ? t('Because this holds: {condition}', { condition })
        : t('Only when: {condition}', { condition })),
    assignment.roles.length > 0 &&
      t('By role: {roles}', { roles: format.list(assignment.roles.map(humanize)) }),
    quorum > 1 && applies && t('{count} people must approve.', { count: quorum }),
    parallel && applies && t('At the same time as the stage before.'),
    escalated && t('It would be escalated at once, since no one could answer.'),
    ...passed,
  ];
  return (
    <li>
      <Group justify="space-between" gap="xs">
        <Text size="sm" fw={600}>
          {name}
        </Text>
        {attention ? (
          <Tag tone="warning">{t('Would need attention')}</Tag>
        ) : (
          <Tag tone={applies ? 'accent' : 'neutral'}>{applies ? t('Asked') : t('Skipped')}</Tag>
        )}
      </Group>
      {asked && <Text size="sm">{asked}</Text>}
      {attention && <Text size="sm">{attentionText(t, attention.cause)}</Text>}
      {reasons.map((reason) => reason && <Muted key={reason}>{reason}</Muted>)}
    </li>
  );
}
