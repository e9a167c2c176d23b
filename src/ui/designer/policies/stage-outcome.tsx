import { Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { StagePreview } from '../../../approvals/preview.ts';
import type { ValueChoice } from '../../../documents/values.ts';
import { Tag } from '../../common/feedback/tag.tsx';
import { Muted } from '../../common/layout/panel.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useLocalizer, useSession } from '../../session/session.ts';
import { attentionText, formatAssignees } from '../../task/labels.ts';
import { describeCondition } from '../pickers/conditions/describe-condition.ts';

interface Props {
  stage: StagePreview;
  values: readonly ValueChoice[];
  hasRequester: boolean;
}

/** Who would be asked at a stage and why, or why it would be skipped. */
export function StageOutcome({ stage, values, hasRequester }: Props): ReactNode {
  const { name, when, applies, parallel, quorum, assignment, people, passedOver, escalated } = stage;
  const localizer = useLocalizer();
  const { t, format, nameOf } = localizer;
  const { me } = useSession();
  // That the administrator has no manager says nothing about the policy.
  const needsRequester = !hasRequester && stage.attention?.cause === 'no_manager';
  const attention = needsRequester ? null : stage.attention;
  const condition = describeCondition(localizer, when ?? undefined, values);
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
    !condition && t('Every request has this stage.'),
    condition &&
      (applies
        ? t('Because {condition}.', { condition })
        : t('It applies only when {condition}.', { condition })),
    assignment.roles.length > 0 &&
      t('By role: {roles}', { roles: format.list(assignment.roles.map(humanize)) }),
    quorum > 1 && applies && t('{count} people must approve.', { count: quorum }),
    parallel && applies && t('At the same time as the stage before.'),
    escalated && t('It would be escalated at once, since no one could answer.'),
    ...passed,
  ];
  return (
    <li>
      <Group justify="space-between" align="start" gap="xs" wrap="nowrap">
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
