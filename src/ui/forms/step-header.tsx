import type { ReactNode } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import classes from './form.module.css';
import type { Step } from './steps.ts';

export function StepHeader({ steps, step }: { steps: readonly Step[]; step: Step }): ReactNode {
  const { t } = useI18n();
  return (
    <div className={classes.stepHeader}>
      <div className={classes.progress} aria-hidden>
        {steps.map(({ index }) => (
          <span key={index} data-reached={index <= step.index || undefined} />
        ))}
      </div>
      <div className={classes.stepTitle} tabIndex={-1} data-step-title>
        <strong>{step.title}</strong>{' '}
        <span>{t('Step {number} of {count}', { number: steps.indexOf(step) + 1, count: steps.length })}</span>
      </div>
      {step.description && <p className={classes.quiet}>{step.description}</p>}
    </div>
  );
}
