import { Text } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Circle, CircleAlert } from 'lucide-react';
import { type ReactNode, useId } from 'react';
import type { ExpectedStage } from '../../../client/resources/intake.ts';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import { firstOf } from '../labels.ts';
import classes from '../requests.module.css';

const delayMs = 400;

interface Props {
  workflow: string;
  runId?: string;
  input: unknown;
}

/** Who would be asked about what the form holds now. */
export function ExpectedStages({ workflow, runId, input }: Props): ReactNode {
  const { t } = useI18n();
  const { intake } = useSession().client;
  const titleId = useId();
  const typed = JSON.stringify(input ?? {});
  const [settled] = useDebouncedValue(typed, delayMs);
  const { data, isError, isPending, isPlaceholderData } = useQuery({
    queryKey: ['request-preview', workflow, runId, settled],
    queryFn: () => intake.preview(workflow, JSON.parse(settled), { runId }),
    placeholderData: keepPreviousData,
    staleTime: 'static',
    gcTime: 0,
  });
  const { stages, provisional } = data ?? { stages: null, provisional: true };
  function summary(): string | undefined {
    if (isPending) return t('Finding out…');
    if (isError || (!stages && !provisional))
      return t('This cannot be told now. You can still send the request.');
    if (!stages) return t('Fill in the form to see who will be asked.');
    if (stages.length > 0) return provisional ? t('This may change as you fill in the form.') : undefined;
    return provisional
      ? t('No one so far. This may change as you fill in the form.')
      : t('No one needs to approve this.');
  }
  return (
    <section
      className={classes.card}
      aria-labelledby={titleId}
      aria-live="polite"
      aria-busy={isPending || typed !== settled || isPlaceholderData}
    >
      <Text id={titleId} size="sm" fw={600}>
        {t('Who will be asked')}
      </Text>
      {!!stages?.length && (
        <ol className={classes.stages}>
          {stages.map((stage) => (
            <Stage key={stage.name} stage={stage} />
          ))}
        </ol>
      )}
      {summary() && <div className={classes.note}>{summary()}</div>}
    </section>
  );
}

function Stage({ stage }: { stage: ExpectedStage }): ReactNode {
  const { t, format } = useI18n();
  const { name, parallel, quorum, roles, people, needsAttention } = stage;
  const named =
    people.length > 0
      ? people.map((person) => person.name ?? person.userId)
      : roles.map((role) => t('anyone in the role {role}', { role: humanize(role) }));
  const notes = [
    quorum > 1 && t('Needs {quorum} approvals', { quorum }),
    parallel && t('At the same time as the stage before'),
  ];
  return (
    <li data-tone={needsAttention ? 'warning' : undefined}>
      {needsAttention ? <CircleAlert size={18} /> : <Circle size={18} />}
      <div>
        <Text size="sm" fw={600}>
          {name}
        </Text>
        {needsAttention
          ? t('No one can answer this at the moment, so an administrator would be asked to find someone.')
          : format.list(firstOf(t, named), quorum > 1 ? 'conjunction' : 'disjunction')}
        <div className={classes.note}>{notes.filter(Boolean).join(' · ')}</div>
      </div>
    </li>
  );
}
