import { Box, Title } from '@mantine/core';
import { type ReactNode, useId } from 'react';
import classes from './panes.module.css';

interface Props {
  title: string;
  /** Shown across from the title. */
  aside?: ReactNode;
  maxWidth?: number;
  children: ReactNode;
}

/** A screen of one column. */
export function Page({ title, aside, maxWidth = 1100, children }: Props): ReactNode {
  const titleId = useId();
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and may hold nothing else that takes the focus
    <section className={classes.page} aria-labelledby={titleId} tabIndex={0}>
      <Box maw={maxWidth} mx="auto">
        <div className={classes.heading}>
          <Title id={titleId} order={1} size="h5">
            {title}
          </Title>
          {aside}
        </div>
        {children}
      </Box>
    </section>
  );
}
