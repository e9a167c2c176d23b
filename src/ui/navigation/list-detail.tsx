import { Anchor, Box, Title } from '@mantine/core';
import { useDidUpdate } from '@mantine/hooks';
import { ChevronLeft } from 'lucide-react';
import { type ReactNode, useId, useRef } from 'react';
import { ErrorBoundary } from '../common/error-boundary.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import classes from './panes.module.css';

interface Props {
  title: string;
  /** Shown across from the title. */
  aside?: ReactNode;
  /** Search and filters, which stay in place while the list scrolls. */
  controls?: ReactNode;
  list: ReactNode;
  /** The id of what is open beside the list. */
  selected: string | undefined;
  /** The list with nothing open. */
  backHref: string;
  /** The selected item, or what stands in for one. */
  children: ReactNode;
}

/** A list beside its selected item. A phone shows one of the two. */
export function ListDetail({ title, aside, controls, list, selected, backHref, children }: Props): ReactNode {
  const { t } = useI18n();
  const titleId = useId();
  const detail = useRef<HTMLElement>(null);
  // Spares keyboard users the rest of the list.
  useDidUpdate(() => {
    if (selected) detail.current?.focus();
  }, [selected]);

  return (
    <div className={classes.panes} data-open={selected !== undefined}>
      <section className={classes.list} aria-labelledby={titleId}>
        <div className={classes.heading}>
          <Title id={titleId} order={1} size="h5">
            {title}
          </Title>
          {aside}
        </div>
        {controls && <div className={classes.controls}>{controls}</div>}
        <div className={classes.rows}>{list}</div>
      </section>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and may hold nothing else that takes the focus */}
      <section key={selected} ref={detail} tabIndex={0} className={classes.detail} aria-label={t('Details')}>
        {/* The list's heading is hidden with it on a phone. */}
        <h1 className={classes.phoneHeading}>{title}</h1>
        <Anchor href={backHref} className={classes.back} size="sm">
          <ChevronLeft size={16} />
          {t('Back to the list')}
        </Anchor>
        <Box maw={760} mx="auto">
          <ErrorBoundary>{children}</ErrorBoundary>
        </Box>
      </section>
    </div>
  );
}
