import { Button, Loader } from '@mantine/core';
import type { MouseEvent, ReactNode } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import type { Choice, Decisions } from './decisions.ts';
import classes from './form.module.css';
import type { Attempts } from './use-attempts.ts';

interface Props {
  attempts: Attempts;
  decisions?: Decisions;
  submitLabel: string;
  disabled?: boolean;
  aside?: ReactNode;
}

/** The second click of a double click would land on whatever the first has brought up. */
const once =
  (act: () => unknown) =>
  (event: MouseEvent): void =>
    void (event.detail > 1 || act());

export function FormButtons({ attempts, decisions, submitLabel, disabled, aside }: Props): ReactNode {
  const { t } = useI18n();
  const { steps, step, sending, goTo, submit } = attempts;
  const position = step ? steps.indexOf(step) : 0;
  const [previous, next] = [steps[position - 1], steps[position + 1]];
  const sender = (label: string, isPrimary: boolean, choice?: Choice): ReactNode => (
    <Button
      key={String(choice?.value)}
      variant={isPrimary ? 'filled' : 'default'}
      disabled={disabled}
      // A button that is really disabled loses the focus.
      aria-disabled={!!sending || undefined}
      leftSection={
        sending && sending.choice === choice ? <Loader size={14} color="currentColor" /> : undefined
      }
      onClick={once(() => submit(choice))}
    >
      {label}
    </Button>
  );
  return (
    <>
      {!next && decisions?.description && <p className={classes.quiet}>{decisions.description}</p>}
      <div className={classes.buttons}>
        {previous && (
          <Button variant="subtle" color="gray" onClick={once(() => goTo(previous))}>
            {t('Back')}
          </Button>
        )}
        {next && <Button onClick={once(() => goTo(next))}>{t('Next')}</Button>}
        {!next &&
          (decisions?.choices.map((choice) => sender(choice.label, choice.approves, choice)) ??
            sender(submitLabel, true))}
        {aside && <div className={classes.aside}>{aside}</div>}
      </div>
    </>
  );
}
