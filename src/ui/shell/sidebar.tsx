import { Button, Text } from '@mantine/core';
import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import { InboxViews } from '../inbox/inbox-views.tsx';
import { NavItem } from '../navigation/nav-item.tsx';
import { hrefOf } from '../navigation/route.ts';
import { useSession } from '../session/session.ts';
import type { Section } from './sections.ts';
import classes from './shell.module.css';

export function Sidebar({
  sections,
  current,
}: {
  sections: Section[];
  current: Section | undefined;
}): ReactNode {
  const { t } = useI18n();
  const { may } = useSession();
  const linksTo = (wanted: Section[]): ReactNode =>
    wanted.map(
      ({ id, label, icon }) =>
        icon && (
          <NavItem key={id} href={hrefOf([id])} current={id === current?.id} icon={icon} label={label(t)} />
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
