import type { ReactNode } from 'react';

export function RequestsScreen(): ReactNode {
  return null;
}
