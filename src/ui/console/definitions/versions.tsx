import type { ReactNode } from 'react';
import { Panel } from '../../common/panel.tsx';
import { ShowMore } from '../../common/show-more.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import type { PagedQuery } from '../../live/use-pages.ts';
import classes from './definitions.module.css';

interface Row {
  href: string;
  current: boolean;
  version: number;
  tag: ReactNode;
  note: string;
}

export function Versions<Item>({
  query,
  rowOf,
}: {
  query: PagedQuery<Item>;
  rowOf(item: Item): Row;
}): ReactNode {
  const { t } = useI18n();
  return (
    <Panel title={t('Versions')}>
      <ul className={classes.versions}>
        {query.data?.map(rowOf).map(({ href, current, version, tag, note }) => (
          <li key={href}>
            <a href={href} aria-current={current || undefined}>
              <b>{t('Version {version}', { version: String(version) })}</b> {tag} <small>{note}</small>
            </a>
          </li>
        ))}
      </ul>
      <ShowMore query={query} />
    </Panel>
  );
}
