import { CircleAlert, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { capitalize } from '../i18n/formats.ts';
import classes from './issues.module.css';
import type { Source } from './source.ts';

interface Props {
  source: Source;
  /** Leaves out the issues of the parts, for when their own fields show them. */
  exact?: boolean;
}

/** What the check found at a place, to stand below its field. */
export function Issues({ source, exact }: Props): ReactNode {
  const issues = source.issues.filter(({ path }) => !exact || path.length === source.path.length);
  if (issues.length === 0) return null;
  return (
    <ul className={classes.issues}>
      {[...new Map(issues.map((issue) => [issue.message, issue])).values()].map(({ message, isWarning }) => (
        <li key={message} data-warning={isWarning || undefined}>
          {isWarning ? <TriangleAlert size={14} /> : <CircleAlert size={14} />}
          {capitalize(message)}
        </li>
      ))}
    </ul>
  );
}
