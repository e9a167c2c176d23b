import { Button, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { hrefOf } from '../navigation/route.ts';
import { useSession } from '../session/session.ts';
import { UserSwitcher } from '../session/user-switcher.tsx';
import { Brand } from './brand.tsx';
import type { Section } from './sections.ts';
import classes from './shell.module.css';

export function Header({ sections, current }: { sections: Section[]; current?: Section }): ReactNode {
  const { me, demo } = useSession();
  return (
    <header className={classes.header}>
      <Brand />
      <nav className={classes.sections} aria-label="Sections">
        {sections.map((section) => (
          <Button
            key={section.label}
            component="a"
            href={hrefOf({ view: section.views[0] })}
            aria-current={section === current ? 'page' : undefined}
            variant={section === current ? 'light' : 'subtle'}
            color={section === current ? undefined : 'gray'}
            px="sm"
          >
            {section.label}
          </Button>
        ))}
      </nav>
      {demo ? <UserSwitcher demo={demo} /> : <Text size="sm">{me.userId}</Text>}
    </header>
  );
}
