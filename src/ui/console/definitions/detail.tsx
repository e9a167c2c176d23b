import { Button, Group, Text, Title } from '@mantine/core';
import { Fragment, type ReactNode, useState } from 'react';
import type { Actor } from '../../../client/types.ts';
import { FormDialog } from '../../common/dialogs/form-dialog.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { ShowMore } from '../../common/layout/paged-list.tsx';
import { Panel } from '../../common/layout/panel.tsx';
import { type Translator, useI18n } from '../../i18n/i18n.tsx';
import { type PagedQuery, useApiMutation } from '../../live/queries.tsx';
import { RouteLink } from '../../navigation/route-link.tsx';
import { useLocalizer } from '../../session/session.ts';
import classes from './definitions.module.css';
import type { Owner } from './route.ts';
import { useFreshVersions } from './use-fresh-versions.ts';

interface HeaderProps {
  title: string;
  tag?: ReactNode;
  facts: string[];
  /** The name by which other definitions refer to it. */
  name?: string;
  description?: string | null;
  /** The buttons. */
  children?: ReactNode;
}

export function DetailHeader({ title, tag, facts, name, description, children }: HeaderProps): ReactNode {
  return (
    <div>
      <Title order={2} size="h3">
        {title}
      </Title>
      <Group gap="4px 10px" mt={6} fz="sm" c="dimmed">
        {tag}
        {facts.map((fact) => (
          <span key={fact}>{fact}</span>
        ))}
        {name && <code>{name}</code>}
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

export function SourceText({ text }: { text: string }): ReactNode {
  return <pre className={classes.source}>{text}</pre>;
}

interface VersionsProps<Item> {
  query: PagedQuery<Item>;
  rowOf(item: Item): {
    href: string;
    current: boolean;
    version: number;
    title?: string;
    tag: ReactNode;
    note: string;
  };
}

export function Versions<Item>({ query, rowOf }: VersionsProps<Item>): ReactNode {
  const { t } = useI18n();
  const rows = query.data?.map(rowOf);
  useFreshVersions(rows?.find(({ current }) => current)?.href);
  return (
    <Panel title={t('Versions')}>
      <ul className={classes.versions}>
        {rows?.map(({ href, current, version, title, tag, note }) => (
          <li key={href}>
            <RouteLink href={href} aria-current={current || undefined}>
              <b>{title ?? t('Version {version}', { version: String(version) })}</b> {tag}{' '}
              <small>{note}</small>
            </RouteLink>
          </li>
        ))}
      </ul>
      <ShowMore query={query} />
    </Panel>
  );
}

interface ConfirmedActionProps {
  label: string;
  question: string;
  consequence: string;
  /** The toast after success. */
  done: string;
  destructive?: boolean;
  /** If set, `consequence` should say why. */
  disabled?: boolean;
  run(): Promise<unknown>;
}

/** A button that asks for confirmation before it changes a definition. */
export function ConfirmedAction(props: ConfirmedActionProps): ReactNode {
  const { label, question, consequence, done, run, ...dialog } = props;
  const toast = useToast();
  const [asking, setAsking] = useState(false);
  const mutation = useApiMutation(async () => {
    await run();
    setAsking(false);
    toast({ text: done, tone: 'success' });
  });
  function ask(): void {
    mutation.reset();
    setAsking(true);
  }
  return (
    <>
      <Button variant="default" onClick={ask}>
        {label}
      </Button>
      {asking && (
        <FormDialog
          {...dialog}
          title={question}
          submitLabel={label}
          focusCancel
          mutation={mutation}
          onSubmit={mutation.mutate}
          onClose={() => setAsking(false)}
        >
          <Text size="sm">{consequence}</Text>
        </FormDialog>
      )}
    </>
  );
}

export function ownerNames(t: Translator): Record<Owner | 'code', string> {
  return { tenant: t('Your organization’s'), system: t('Built in'), code: t('In code') };
}

/** Returns a function that formats who did something, and when. */
export function useByline(): (actor: Actor | null, at: string) => string {
  const { t, format, nameOf } = useLocalizer();
  return (actor, at) =>
    actor?.userId === undefined
      ? format.instant(at)
      : t('{name}, {time}', { name: nameOf(actor.userId), time: format.instant(at) });
}
