import type { ReactNode } from 'react';

export function InboxViews(_props: { active: boolean }): ReactNode {
  return null;
}
