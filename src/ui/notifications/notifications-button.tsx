import type { ReactNode } from 'react';

export function NotificationsButton(): ReactNode {
  return null;
}
