import { Menu } from '@mantine/core';
import { Check, Keyboard, LogOut } from 'lucide-react';
import { type ReactNode, use } from 'react';
import type { PopupProps } from '../common/inputs/lazy-popup.tsx';
import { UserLabel } from '../common/values/avatar.tsx';
import { endSession } from '../session/end-session.ts';
import { useLocalizer, useSession } from '../session/session.ts';
import { useAppearance } from './appearance.ts';
import { DemoContext, demoKeyOf } from './demo-sign-in.tsx';
import classes from './shell.module.css';

async function signOut(): Promise<void> {
  await endSession();
  // The menu has unmounted by now, and a detached form cannot be submitted.
  const form = Object.assign(document.createElement('form'), { method: 'post', action: 'auth/logout' });
  document.body.appendChild(form).submit();
}

export function AccountMenuPopup({ onShortcuts, children }: PopupProps & { onShortcuts(): void }): ReactNode {
  const { t } = useLocalizer();
  const { me } = useSession();
  const demo = use(DemoContext);
  const [scheme, chooseScheme] = useAppearance();
  const schemes = [
    ['auto', t('As the device')],
    ['light', t('Light')],
    ['dark', t('Dark')],
  ] as const;
  return (
    <Menu position="top-start" width={260}>
      <Menu.Target>{children}</Menu.Target>
      <Menu.Dropdown className={classes.accountMenu}>
        {demo && (
          <>
            <Menu.Label>{t('Switch demo user')}</Menu.Label>
            {demo.users
              .filter((user) => user !== demo.current)
              .map((user) => (
                <Menu.Item key={demoKeyOf(user)} py={4} onClick={() => demo.switchTo(user)}>
                  <UserLabel user={user} />
                </Menu.Item>
              ))}
            <Menu.Divider />
          </>
        )}
        <Menu.Label>{t('Appearance')}</Menu.Label>
        {schemes.map(([value, label]) => (
          <Menu.Item
            key={value}
            aria-current={value === scheme}
            leftSection={<Check size={14} visibility={value === scheme ? undefined : 'hidden'} />}
            onClick={() => chooseScheme(value)}
          >
            {label}
          </Menu.Item>
        ))}
        <Menu.Divider />
        <Menu.Item leftSection={<Keyboard size={14} />} onClick={onShortcuts}>
          {t('Keyboard shortcuts')}
        </Menu.Item>
        {'canSignOut' in me && me.canSignOut === true && (
          <Menu.Item leftSection={<LogOut size={14} />} onClick={signOut}>
            {t('Sign out')}
          </Menu.Item>
        )}
      </Menu.Dropdown>
    </Menu>
  );
}
