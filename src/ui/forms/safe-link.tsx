import { Anchor } from '@mantine/core';
import type { ReactNode } from 'react';

/** A link only for a whole http, https or mailto address. Anything else stays text. */
export function SafeLink({ href, children }: { href: unknown; children: ReactNode }): ReactNode {
  const url = typeof href === 'string' && URL.canParse(href) ? new URL(href) : undefined;
  if (!url || !['http:', 'https:', 'mailto:'].includes(url.protocol)) return <span>{children}</span>;
  return (
    <Anchor href={url.href} target="_blank" rel="noopener noreferrer" underline="always" inherit>
      {children}
    </Anchor>
  );
}
