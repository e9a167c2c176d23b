import { UnstyledButton } from '@mantine/core';
import { ChevronsUpDown } from 'lucide-react';
import { type ReactNode, use } from 'react';
import { lazyPopup } from '../common/inputs/lazy-popup.tsx';
import { UserLabel } from '../common/values/avatar.tsx';
import { useLocalizer, useSession } from '../session/session.ts';
import { DemoContext } from './demo-sign-in.tsx';
import classes from './shell.module.css';

const Popup = lazyPopup('menu', async () => (await import('./account-menu-popup.tsx')).AccountMenuPopup);

export function AccountMenu({ onShortcuts }: { onShortcuts(): void }): ReactNode {
  const { nameOf } = useLocalizer();
  const { me } = useSession();
  const demo = use(DemoContext);
  return (
    <Popup onShortcuts={onShortcuts}>
      <UnstyledButton className={classes.account}>
        <UserLabel user={demo?.current ?? { name: nameOf(me.userId) }} />
        <ChevronsUpDown size={14} />
      </UnstyledButton>
    </Popup>
  );
}
