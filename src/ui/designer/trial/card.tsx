import { Title } from '@mantine/core';
import type { LucideIcon } from 'lucide-react';
import { type ReactNode, useId, useState } from 'react';
import classes from './trial.module.css';

interface Props {
  icon: LucideIcon;
  title: string;
  /** Shown across from the title. */
  aside?: ReactNode;
  children: ReactNode;
}

/** One thing that the trial waits for. */
export function Card({ icon: Icon, title, aside, children }: Props): ReactNode {
  const titleId = useId();
  return (
    <section className={classes.card} aria-labelledby={titleId}>
      <div className={classes.cardHead}>
        <span className={classes.cardIcon}>
          <Icon size={16} />
        </span>
        <Title id={titleId} order={4} size="h5">
          {title}
        </Title>
        {aside}
      </div>
      {children}
    </section>
  );
}

/** For a button that makes a move: why its last was refused, and a function that makes one unless one is under way. */
export function useAttempt(): [Error | null, (act: () => Promise<unknown>) => void] {
  const [error, setError] = useState<Error | null>(null);
  const [isBusy, setBusy] = useState(false);
  function attempt(act: () => Promise<unknown>): void {
    if (isBusy) return;
    setError(null);
    setBusy(true);
    void act()
      .catch(setError)
      .finally(() => setBusy(false));
  }
  return [error, attempt];
}
