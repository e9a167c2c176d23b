import { Anchor, Button, Group } from '@mantine/core';
import { CircleX, Hourglass, type LucideIcon, TriangleAlert, Unplug } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { RunStatus, RunSummary } from '../../../client/resources/runs.ts';
import type { Actor } from '../../../client/types.ts';
import { type StatusLabel, StatusTag, Tag } from '../../common/feedback/tag.tsx';
import { Disclosure } from '../../common/layout/panel.tsx';
import { type Translator, useI18n } from '../../i18n/i18n.tsx';
import { useOwnsPage } from '../../navigation/links.tsx';
import { hrefOf } from '../../navigation/route.ts';
import { runStatusLabels } from '../../runs/labels.ts';
import { useLocalizer } from '../../session/session.ts';
import { formatActor } from '../../task/labels.ts';
import classes from '../runs/runs.module.css';

/** Plain text in a host's page, which has no screen for runs. */
export function RunLink({ runId, children }: { runId: string; children: ReactNode }): ReactNode {
  if (!useOwnsPage()) return children;
  return (
    <Anchor inherit underline="always" href={hrefOf(['runs', runId])}>
      {children}
    </Anchor>
  );
}

export type RunOutcome = NonNullable<RunSummary['outcome']>;

export function outcomeLabels(t: Translator): Record<RunOutcome, StatusLabel> {
  return {
    approved: { label: t('Approved'), tone: 'success' },
    rejected: { label: t('Rejected'), tone: 'danger' },
    completed: { label: t('Answered'), tone: 'neutral' },
    expired: { label: t('Expired'), tone: 'warning' },
    canceled: { label: t('Decision canceled'), tone: 'neutral' },
    withdrawn: { label: t('Withdrawn'), tone: 'neutral' },
  };
}

/** A run's status, and beside it what was decided. */
export function RunStatusTag({ run }: { run: RunSummary }): ReactNode {
  const { t } = useI18n();
  return (
    <Group component="span" display="inline-flex" gap={4} wrap="nowrap" flex="none">
      <ProgressTag run={run} />
      {run.outcome && run.outcome !== run.status && <StatusTag status={outcomeLabels(t)[run.outcome]} />}
      {run.restartedAs && <Tag>{t('Restarted')}</Tag>}
    </Group>
  );
}

const icons: Partial<Record<RunStatus, LucideIcon>> = { stalled: TriangleAlert, failed: CircleX };

/** A completed run is grey here, so that failed and stalled ones stand out. */
function ProgressTag({ run: { status, served, queued } }: { run: RunSummary }): ReactNode {
  const { t } = useI18n();
  if (!served && status !== 'stalled')
    return (
      <Tag tone="warning" icon={Unplug}>
        {t('No worker')}
      </Tag>
    );
  if (queued) return <Tag icon={Hourglass}>{t('Queued')}</Tag>;
  const { label, tone } = runStatusLabels(t)[status];
  return (
    <Tag tone={status === 'completed' ? 'neutral' : tone} icon={icons[status]}>
      {label}
    </Tag>
  );
}

export function useActorNames(): (actor: Actor) => string {
  const localizer = useLocalizer();
  return (actor) => formatActor(localizer, actor);
}

const maxShownAtFirst = 4000;

export function Json({ value }: { value: unknown }): ReactNode {
  const { t } = useI18n();
  const [isWhole, setWhole] = useState(false);
  const text = JSON.stringify(value, null, 2) ?? t('None');
  const isCut = !isWhole && text.length > maxShownAtFirst;
  return (
    <>
      <pre className={classes.json}>{isCut ? `${text.slice(0, maxShownAtFirst)}…` : text}</pre>
      {isCut && (
        <Button variant="subtle" size="compact-sm" onClick={() => setWhole(true)}>
          {t('Show all')}
        </Button>
      )}
    </>
  );
}

/** A value as JSON, collapsed at first. */
export function Payload({ label, value }: { label: string; value: unknown }): ReactNode {
  return (
    <Disclosure summary={label}>
      <Json value={value} />
    </Disclosure>
  );
}
