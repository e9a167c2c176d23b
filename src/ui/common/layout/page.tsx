import { Anchor, Box, Button, Title } from '@mantine/core';
import { useDidUpdate } from '@mantine/hooks';
import { ChevronLeft, Plus } from 'lucide-react';
import { type ReactNode, useId, useRef } from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import { RouteLink } from '../../navigation/route-link.tsx';
import { ErrorBoundary } from '../feedback/error-boundary.tsx';
import type { TitledProps } from './panel.tsx';
import classes from './panes.module.css';

interface PageProps extends TitledProps {
  maxWidth?: number;
}

/** A screen of one column. */
export function Page({ title, aside, maxWidth = 1100, children }: PageProps): ReactNode {
  const titleId = useId();
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and may hold nothing else that takes the focus
    <section className={classes.page} aria-labelledby={titleId} tabIndex={0}>
      <Box maw={maxWidth} mx="auto">
        <Heading id={titleId} title={title} aside={aside} />
        {children}
      </Box>
    </section>
  );
}

type NewButtonProps = { label: string; variant?: 'default' } & ({ href: string } | { onClick(): void });

/** The button beside a screen's title that creates an item. */
export function NewButton({ label, ...props }: NewButtonProps): ReactNode {
  const content = { size: 'xs', leftSection: <Plus size={14} />, children: label };
  return 'href' in props ? (
    <Button component={RouteLink} {...content} {...props} />
  ) : (
    <Button {...content} {...props} />
  );
}

function Heading({ id, title, aside }: { id: string; title: string; aside: ReactNode }): ReactNode {
  return (
    <div className={classes.heading}>
      <Title id={id} order={1} size="h5">
        {title}
      </Title>
      {aside}
    </div>
  );
}

interface ListDetailProps extends TitledProps {
  /** Search and filters, which stay in place while the list scrolls. */
  controls?: ReactNode;
  list: ReactNode;
  /** The id of the selected item. */
  selected: string | undefined;
  /** The address of the list with nothing selected. */
  backHref: string;
}

/** A list beside its selected item, which is `children`. A phone shows one of the two. */
export function ListDetail(props: ListDetailProps): ReactNode {
  const { title, aside, controls, list, selected, backHref, children } = props;
  const { t } = useI18n();
  const titleId = useId();
  const detail = useRef<HTMLElement>(null);
  // Saves keyboard users from tabbing through the rest of the list.
  useDidUpdate(() => {
    if (selected) detail.current?.focus();
  }, [selected]);

  return (
    <div className={classes.panes} data-open={selected !== undefined}>
      <section className={classes.list} aria-labelledby={titleId}>
        <Heading id={titleId} title={title} aside={aside} />
        {controls && <div className={classes.controls}>{controls}</div>}
        <div className={classes.rows}>{list}</div>
      </section>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and may hold nothing else that takes the focus */}
      <section key={selected} ref={detail} tabIndex={0} className={classes.detail} aria-label={t('Details')}>
        {/* The list's heading is hidden with it on a phone. */}
        <h1 className={classes.phoneHeading}>{title}</h1>
        <Anchor component={RouteLink} href={backHref} className={classes.back} size="sm">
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
