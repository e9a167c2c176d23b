import type { ReactNode } from 'react';

export function DefinitionsScreen(): ReactNode {
  return null;
}
