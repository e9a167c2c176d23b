import type { ReactNode } from 'react';

export function InsightScreen(): ReactNode {
  return null;
}
