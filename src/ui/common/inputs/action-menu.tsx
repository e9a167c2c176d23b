import type { ComponentType } from 'react';
import type { ActionMenuProps } from './action-menu-popup.tsx';
import { lazyPopup } from './lazy-popup.tsx';

export type MenuAction = ActionMenuProps['actions'][number];

export const ActionMenu: ComponentType<ActionMenuProps> = lazyPopup(
  'menu',
  async () => (await import('./action-menu-popup.tsx')).ActionMenuPopup,
);
