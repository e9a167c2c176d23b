import type { ReactNode } from 'react';

export function DeadLettersScreen(): ReactNode {
  return null;
}
