import { Group, Text, Title } from '@mantine/core';
import { Fragment, type ReactNode } from 'react';
import classes from './definitions.module.css';

interface HeaderProps {
  title: string;
  /** Tags and facts under the title. */
  facts?: ReactNode;
  description?: string | null;
  /** The buttons. */
  children?: ReactNode;
}

export function DetailHeader({ title, facts, description, children }: HeaderProps): ReactNode {
  return (
    <div>
      <Title order={2} size="h3">
        {title}
      </Title>
      <Group gap="4px 10px" mt={6} fz="sm" c="dimmed">
        {facts}
      </Group>
      {description && (
        <Text size="sm" mt="sm">
          {description}
        </Text>
      )}
      {children && (
        <Group gap="xs" mt="md">
          {children}
        </Group>
      )}
    </div>
  );
}

export function Facts({ rows }: { rows: [label: string, value: ReactNode][] }): ReactNode {
  return (
    <dl className={classes.facts}>
      {rows.map(([label, value]) => (
        <Fragment key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

export function Source({ text }: { text: string }): ReactNode {
  return <pre className={classes.source}>{text}</pre>;
}
