import { type ReactNode, useState } from 'react';
import classes from './task.module.css';

/** Its content is drawn, and so read from the server, only while it is open. */
export function Disclosure({ label, children }: { label: string; children: ReactNode }): ReactNode {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <details className={classes.disclosure} onToggle={({ currentTarget }) => setIsOpen(currentTarget.open)}>
      <summary>{label}</summary>
      {isOpen && <div>{children}</div>}
    </details>
  );
}
