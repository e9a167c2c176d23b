import type { ReactNode } from 'react';

export function SettingsButton(): ReactNode {
  return null;
}
