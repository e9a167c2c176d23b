import { ActionIcon, Group, VisuallyHidden } from '@mantine/core';
import { useDocumentTitle, useMediaQuery } from '@mantine/hooks';
import { Menu as MenuIcon, X } from 'lucide-react';
import { type ReactNode, use, useDeferredValue, useEffect, useRef, useState } from 'react';
import { ErrorBoundary, preloadedDialog } from '../common/feedback/error-boundary.tsx';
import { EmptyState } from '../common/feedback/states.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { ConnectionNotice } from '../live/live-updates.tsx';
import { hrefOf, navigate, useRoute } from '../navigation/route.ts';
import { useShortcuts } from '../navigation/shortcuts.tsx';
import { useSession } from '../session/session.ts';
import { NotificationsButton, SettingsButton } from '../settings/header-buttons.tsx';
import { AccountMenu } from './account-menu.tsx';
import { Brand, ProductName } from './brand.tsx';
import { sectionsFor } from './sections.ts';
import classes from './shell.module.css';
import { Sidebar } from './sidebar.tsx';

const ShortcutSheet = preloadedDialog(
  async () => (await import('../navigation/shortcut-sheet.tsx')).ShortcutSheet,
);

export function Shell(): ReactNode {
  const { t } = useI18n();
  const session = useSession();
  const route = useRoute();
  const sections = sectionsFor(session);
  const current = sections.find(({ id }) => id === route.path[0]) ?? sections[0];
  const [showsSheet, setShowsSheet] = useState(false);
  // On a phone the menu replaces the screen until the route changes.
  const [menuOpenAt, setMenuOpenAt] = useState<typeof route>();
  const isNarrow = useMediaQuery('(width < 64em)', false, { getInitialValueInEffect: false });
  const showsMenu = isNarrow && menuOpenAt === route;
  // There it is hidden and only brings its shortcuts, so the screen renders and sends its requests first.
  const hasMenu = useDeferredValue(true, !isNarrow);
  const main = useRef<HTMLElement>(null);
  const product = use(ProductName);
  useDocumentTitle(current ? `${current.label(t)} · ${product}` : product);
  // A bookmark may name the inbox's view of the person's own requests, which this page shows under "My requests".
  const isOldAddress = route.path.join('/') === 'inbox/requested' && session.may('runs:start');
  useEffect(() => {
    if (isOldAddress) navigate(hrefOf(['requests']), { replace: true });
  }, [isOldAddress]);
  useShortcuts([
    { key: '?', label: t('Show the shortcuts'), run: () => setShowsSheet(true) },
    session.may('runs:start') && {
      key: 'n',
      label: t('New request'),
      run: () => navigate(hrefOf(['requests', 'new'])),
    },
  ]);

  const menu = (
    <div className={classes.menu}>
      <Sidebar sections={sections} current={current} />
      <AccountMenu onShortcuts={() => setShowsSheet(true)} />
    </div>
  );
  return (
    <div className={classes.shell}>
      <header className={classes.side}>
        <button type="button" className={classes.skip} onClick={() => main.current?.focus()}>
          {t('Skip to the content')}
        </button>
        <div className={classes.bar}>
          <ActionIcon
            className={classes.burger}
            size={40}
            aria-label={t('Menu')}
            aria-expanded={showsMenu}
            onClick={() => setMenuOpenAt(showsMenu ? undefined : route)}
          >
            {showsMenu ? <X size={20} /> : <MenuIcon size={20} />}
          </ActionIcon>
          <Brand />
          {session.may('tasks:work', 'tasks:admin', 'runs:start') && (
            <Group gap={0} wrap="nowrap" ms="auto">
              <NotificationsButton />
              <SettingsButton />
            </Group>
          )}
        </div>
        {hasMenu && !showsMenu && menu}
      </header>
      {showsMenu && (
        // biome-ignore lint/a11y/useKeyWithClickEvents: it only hears the clicks of links
        <main
          className={classes.menuScreen}
          onClick={({ target }) => (target as Element).closest('a') && setMenuOpenAt(undefined)}
        >
          <VisuallyHidden component="h1">{t('Menu')}</VisuallyHidden>
          {menu}
        </main>
      )}
      <main hidden={showsMenu} ref={main} tabIndex={-1} className={classes.main}>
        <ConnectionNotice />
        <ErrorBoundary key={current?.id}>
          {current ? (
            <current.Screen />
          ) : (
            <EmptyState title={t('Nothing here for you yet')}>
              {t('Ask your administrator for access to tasks or requests.')}
            </EmptyState>
          )}
        </ErrorBoundary>
      </main>
      {showsSheet && <ShortcutSheet onClose={() => setShowsSheet(false)} />}
    </div>
  );
}
