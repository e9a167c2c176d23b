import type { ReactNode } from 'react';
import { Disclosure } from '../../common/layout/panel.tsx';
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
  return (
    <Disclosure summary={summary} isNeeded={hasIssues} className={classes.fold}>
      {children}
    </Disclosure>
  );
}
