import { Menu } from '@mantine/core';
import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import type { PopupProps } from './lazy-popup.tsx';

interface MenuAction {
  label: string;
  icon?: LucideIcon;
  run(): void;
}

export interface ActionMenuProps extends PopupProps {
  actions: MenuAction[];
  position?: 'bottom-start' | 'bottom-end';
  /** Makes the items large enough for a finger. */
  large?: boolean;
}

export function ActionMenuPopup({
  actions,
  position = 'bottom-end',
  large,
  children,
}: ActionMenuProps): ReactNode {
  return (
    <Menu position={position} floatingStrategy="fixed">
      <Menu.Target>{children}</Menu.Target>
      <Menu.Dropdown>
        {actions.map(({ label, icon: Icon, run }) => (
          <Menu.Item
            key={label}
            mih={large ? 44 : undefined}
            leftSection={Icon && <Icon size={large ? 16 : 14} />}
            onClick={run}
          >
            {label}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
