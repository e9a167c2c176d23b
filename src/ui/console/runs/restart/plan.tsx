import { Button, Stack, Text, Title } from '@mantine/core';
import { Check, RotateCw, TriangleAlert, UserRound } from 'lucide-react';
import { type ReactNode, useId, useState } from 'react';
import { Notice } from '../../../common/feedback/notice.tsx';
import { Muted } from '../../../common/layout/panel.tsx';
import { humanize } from '../../../i18n/formats.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useLocalizer } from '../../../session/session.ts';
import classes from '../runs.module.css';
import { asksPeople, describePlan, type PlannedStep, stepTitle } from './labels.ts';

const shownAtATime = 6;

interface PlanProps<Step> {
  steps: Step[];
  /** The operator wants a step that was given up on to be taken again. */
  onRetry(step: Step): void;
}

/** What a restart repeats and what it keeps, for one run or for many. */
export function Plan<Step extends PlannedStep>({ steps, onRetry }: PlanProps<Step>): ReactNode {
  const { t } = useI18n();
  const repeated = steps.filter(({ plan }) => plan === 'repeat');
  const kept = steps.filter(({ plan }) => plan === 'keep');
  const doubled = repeated.reduce((sum, { doubles, count = 1 }) => sum + (doubles ? count : 0), 0);
  return (
    <>
      {doubled > 0 && (
        <Notice tone="warning">
          {t.count(
            doubled,
            '{count} step has already had its effect and was not undone. It will happen a second time.',
            '{count} steps have already had their effect and were not undone. They will happen a second time.',
          )}
        </Notice>
      )}
      {steps
        .filter(({ failsAgain }) => failsAgain)
        .map((step) => (
          <GivenUp
            key={`${step.name} ${step.failsAgain?.dispatches}`}
            step={step}
            onRetry={() => onRetry(step)}
          />
        ))}
      <Steps title={t('Done again')} steps={repeated} />
      <Steps title={t('Kept')} steps={kept} />
      <Text size="xs" c="dimmed">
        {kept.length > 0
          ? t(
              'A step is kept only if the new run comes to it with the same values. If they have changed, people are asked again. Steps that were never reached follow as usual.',
            )
          : t('Nothing is kept, so the workflow begins from its start.')}
      </Text>
    </>
  );
}

function GivenUp({ step, onRetry }: { step: PlannedStep; onRetry(): void }): ReactNode {
  const { t, format } = useI18n();
  const title = stepTitle(t, step);
  const sent = format.list(step.failsAgain?.dispatches.map(humanize) ?? []);
  return (
    <Notice tone="warning">
      <Text inherit fw={600}>
        {t.count(step.count ?? 1, '{count} run would fail again.', '{count} runs would fail again.')}
      </Text>
      <div>
        {t(
          'After “{title}” failed, this was sent: {sent}. Try again only if that did not take its place, as a payment by another way would.',
          { title, sent },
        )}
      </div>
      <Button variant="default" size="xs" mt={6} onClick={onRetry}>
        {t('Try “{title}” again', { title })}
      </Button>
    </Notice>
  );
}

function Steps({ title, steps }: { title: string; steps: PlannedStep[] }): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const [shown, setShown] = useState(shownAtATime);
  if (steps.length === 0) return null;
  // What happens twice must not hide behind "Show more".
  const ordered = steps.length > shownAtATime ? steps.toSorted((a, b) => +b.doubles - +a.doubles) : steps;
  return (
    <Listed title={title}>
      <ul className={classes.waits}>
        {ordered.slice(0, shown).map((step, index) => {
          const { plan, doubles, failsAgain, count } = step;
          const tone = doubles || failsAgain ? 'warning' : plan === 'keep' ? 'success' : undefined;
          const Icon =
            plan === 'keep' ? Check : doubles ? TriangleAlert : asksPeople(step) ? UserRound : RotateCw;
          return (
            // biome-ignore lint/suspicious/noArrayIndexKey: a line has no state
            <li key={index} data-tone={tone}>
              <Icon size={16} />
              <div>
                <strong>{stepTitle(t, step)}</strong>
                {count !== undefined && <Muted span> · {t('{count} in all', { count })}</Muted>}
                <p>{describePlan(localizer, step)}</p>
                {doubles && <p className={classes.warning}>{t('Its effect will happen a second time.')}</p>}
              </div>
            </li>
          );
        })}
      </ul>
      {steps.length > shown && (
        <Button variant="subtle" size="xs" onClick={() => setShown(shown * 4)}>
          {t('Show more of the {count} steps', { count: steps.length })}
        </Button>
      )}
    </Listed>
  );
}

export function Listed({ title, children }: { title: string; children: ReactNode }): ReactNode {
  const id = useId();
  return (
    <Stack component="section" aria-labelledby={id} gap={6}>
      <Title id={id} order={3} size="h6">
        {title}
      </Title>
      {children}
    </Stack>
  );
}
