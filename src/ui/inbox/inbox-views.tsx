import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { maxCounted } from '../common/task-count.ts';
import { useI18n } from '../i18n/i18n.tsx';
import { useShortcuts } from '../keyboard/shortcuts.tsx';
import { NavItem } from '../navigation/nav-item.tsx';
import { hrefOf, navigate, useRoute } from '../navigation/route.ts';
import { useSession } from '../session/session.ts';
import { readInboxRoute } from './inbox-route.ts';
import { views, viewsFor } from './views.ts';

/** The sidebar's lines for the inbox. `active` says that the inbox is the screen on show. */
export function InboxViews({ active }: { active: boolean }): ReactNode {
  const { t } = useI18n();
  const session = useSession();
  const offered = viewsFor(session);
  const { query } = readInboxRoute(useRoute(), offered);
  const { data: counts } = useQuery({
    queryKey: ['tasks', 'views'],
    queryFn: () => session.client.tasks.count({ groupBy: 'view', upTo: maxCounted }),
  });
  const countsByView = new Map(
    counts?.groups.map(({ key, count, capped }) => [key, { total: count, capped }]),
  );
  useShortcuts(
    offered.map((view, position) => ({
      key: String(position + 1),
      label: t('Go to {view}', { view: views[view].label(t) }),
      run: () => navigate(hrefOf(['inbox', view])),
    })),
  );
  return offered.map((view) => (
    <NavItem
      key={view}
      href={hrefOf(['inbox', view])}
      current={active && view === query.view}
      icon={views[view].icon}
      label={views[view].label(t)}
      count={countsByView.get(view)}
    />
  ));
}
