import { Button, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type LucideIcon, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { useAttentionCount } from '../console/attention/queries.ts';
import { useI18n } from '../i18n/i18n.tsx';
import { readInboxRoute } from '../inbox/inbox-route.ts';
import { views, viewsFor } from '../inbox/views.ts';
import { hrefOf, navigate, useRoute } from '../navigation/route.ts';
import { useShortcuts } from '../navigation/shortcuts.tsx';
import { useAwaitingReply } from '../requests/awaiting-reply.ts';
import { useSession } from '../session/session.ts';
import { formatCount, maxCounted, type TaskCount } from '../task/labels.ts';
import type { Section } from './sections.ts';
import classes from './sidebar.module.css';

interface SidebarProps {
  sections: Section[];
  current: Section | undefined;
}

export function Sidebar({ sections, current }: SidebarProps): ReactNode {
  const { t } = useI18n();
  const { may } = useSession();
  const asking = useAwaitingReply().data;
  const counts: Record<string, TaskCount | undefined> = {
    requests: asking && { total: asking.items.length, capped: !!asking.nextCursor },
    attention: useAttentionCount(),
  };
  const linksTo = (wanted: Section[]): ReactNode =>
    wanted.map(
      ({ id, label, icon }) =>
        icon && (
          <NavItem
            key={id}
            href={hrefOf([id])}
            current={id === current?.id}
            icon={icon}
            label={label(t)}
            count={counts[id]}
          />
        ),
    );
  const inConsole = sections.filter((section) => section.inConsole);
  return (
    <nav className={classes.sections} aria-label={t('Sections')}>
      {may('runs:start') && (
        <Button
          component="a"
          href={hrefOf(['requests', 'new'])}
          variant="default"
          leftSection={<Plus size={16} />}
          flex="none"
        >
          {t('New request')}
        </Button>
      )}
      {may('tasks:work', 'tasks:admin') && (
        <div>
          <InboxViews active={current?.id === 'inbox'} />
        </div>
      )}
      <div>{linksTo(sections.filter((section) => !section.inConsole))}</div>
      {inConsole.length > 0 && (
        <div>
          <Text size="xs" c="dimmed" fw={600} px={10} mb={4}>
            {t('Console')}
          </Text>
          {linksTo(inConsole)}
        </div>
      )}
    </nav>
  );
}

/** The sidebar's links to the inbox's views. `active` is true while the inbox is the current screen. */
function InboxViews({ active }: { active: boolean }): ReactNode {
  const { t } = useI18n();
  const session = useSession();
  const available = viewsFor(session);
  const { query } = readInboxRoute(useRoute(), available);
  const { data: counts } = useQuery({
    queryKey: ['tasks', 'views'],
    queryFn: () => session.client.tasks.count({ groupBy: 'view', upTo: maxCounted }),
  });
  const countsByView = new Map(
    counts?.groups.map(({ key, count, capped }) => [key, { total: count, capped }]),
  );
  useShortcuts(
    available.map((view, position) => ({
      key: String(position + 1),
      label: t('Go to {view}', { view: views[view].label(t) }),
      run: () => navigate(hrefOf(['inbox', view])),
    })),
  );
  return available.map((view) => (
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

interface NavItemProps {
  href: string;
  current: boolean;
  icon: LucideIcon;
  label: string;
  count?: TaskCount;
}

function NavItem({ href, current, icon: Icon, label, count }: NavItemProps): ReactNode {
  const { t } = useI18n();
  return (
    <a className={classes.item} href={href} aria-current={current ? 'page' : undefined}>
      <Icon size={16} />
      <span className={classes.label}>{label}</span>{' '}
      {!!count?.total && <span className={classes.count}>{formatCount(t, count)}</span>}
    </a>
  );
}
