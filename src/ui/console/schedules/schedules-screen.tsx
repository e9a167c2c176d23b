import type { ReactNode } from 'react';

export function SchedulesScreen(): ReactNode {
  return null;
}
