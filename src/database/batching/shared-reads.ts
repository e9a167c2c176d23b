import { Mutex } from 'async-mutex';
import { type Queryable, type Sql, withQuery } from '../sql.ts';

/** For the reads of one batch: they run one at a time, each distinct statement runs once, and its rows are shared. */
export function sharedReads(db: Queryable): Queryable {
  const mutex = new Mutex();
  const results = new Map<string, Promise<unknown[]>>();
  return withQuery(db, <Row>(statement: Sql) => {
    const values: unknown[] = [];
    // No statement holds a NUL, and escaping its long text as JSON would cost more than the rest.
    const key = `${statement.compile(values)}\0${JSON.stringify(values)}`;
    const rows = results.get(key) ?? mutex.runExclusive(() => db.query(statement));
    results.set(key, rows);
    return rows as Promise<Row[]>;
  });
}
