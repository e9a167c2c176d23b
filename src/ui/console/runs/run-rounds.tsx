import { Group, Stack, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Run } from '../../../client/resources/runs.ts';
import { Loaded } from '../../common/feedback/states.tsx';
import { Panel } from '../../common/layout/panel.tsx';
import { Values } from '../../common/values/values.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import { Payload, useActorNames } from '../common/values.tsx';

/** Each amendment of a run: who made it, why, and what it changed. */
export function RunRounds({ run: { runId, round } }: { run: Run }): ReactNode {
  const { t, format } = useI18n();
  const { runs } = useSession().client;
  const nameOf = useActorNames();
  // A round never changes, so they are read again only when there is another.
  const query = useQuery({ queryKey: ['rounds', runId, round], queryFn: () => runs.rounds(runId) });
  return (
    <Panel title={t('Rounds')}>
      <Loaded query={query}>
        {(rounds) =>
          rounds.map(({ round, actor, at, reason, input }, index) => (
            <Stack key={round} gap={4}>
              <Group gap="0 12px" fz="sm" c="dimmed">
                <Text span inherit fw={600} c="var(--bf-text)">
                  {t('Round {round}', { round })}
                </Text>
                <span>{nameOf(actor)}</span>
                <time dateTime={at}>{format.instant(at)}</time>
              </Group>
              {reason && <Text size="sm">{reason}</Text>}
              {index > 0 && <Values value={input} before={{ value: rounds[index - 1]?.input }} />}
              <Payload label={t('Input of this round')} value={input} />
            </Stack>
          ))
        }
      </Loaded>
    </Panel>
  );
}
