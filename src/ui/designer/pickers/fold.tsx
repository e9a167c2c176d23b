import { type ReactNode, useState } from 'react';
import type { Source } from '../source.ts';
import classes from './pickers.module.css';

interface Props {
  summary: ReactNode;
  /** The settings in it. It opens by itself when one has a problem. */
  holds: Source[];
  children: ReactNode;
}

/** Rarely used settings, which are rendered only while it is open. */
export function Fold({ summary, holds, children }: Props): ReactNode {
  const hasIssues = holds.some(({ issues }) => issues.length > 0);
  const [isOpen, setOpen] = useState(hasIssues);
  if (hasIssues && !isOpen) setOpen(true);
  return (
    <details className={classes.fold} open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && children}
    </details>
  );
}
