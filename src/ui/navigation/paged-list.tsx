import type { ReactNode } from 'react';
import { Loaded } from '../common/loaded.tsx';
import { ShowMore } from '../common/show-more.tsx';
import type { PagedQuery } from '../live/use-pages.ts';
import classes from './panes.module.css';

interface Props<Item> {
  query: PagedQuery<Item>;
  empty: ReactNode;
  /** Gives an `li`. */
  children(item: Item): ReactNode;
}

export function PagedList<Item>({ query, empty, children }: Props<Item>): ReactNode {
  return (
    <>
      <Loaded query={query}>
        {(items) => (items.length === 0 ? empty : <ul className={classes.items}>{items.map(children)}</ul>)}
      </Loaded>
      <ShowMore query={query} />
    </>
  );
}
