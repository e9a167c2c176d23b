import { type Queryable, type Sql, sql, withQuery } from '../database/sql.ts';
import { isCovering, type PersonKey } from './absences.ts';

const wrongGuess = new Error('The person covers for someone.');

/**
 * Runs a `read` which assumes that the person covers for no one. Its first statement also checks that, which saves a
 * round trip. Undefined if they do cover for someone. A read that sends no statement is not `isChecked`.
 */
export async function guessingNoCovers<Result>(
  db: Queryable,
  person: PersonKey,
  read: (db: Queryable) => Promise<Result>,
): Promise<{ result: Result; isChecked: boolean } | undefined> {
  let [isSent, isChecked] = [false, false];
  async function query<Row>(statement: Sql): Promise<Row[]> {
    if (isSent) return db.query<Row>(statement);
    isSent = true;
    // With one row on the left, the join keeps the statement's order.
    const rows = await db.query<{ isCovering: boolean; isRow: true | null }>(sql`
      select g.*, q.*
        from (select ${isCovering(db, [person])} as "isCovering"
                from (select ${person.tenant}::text as tenant, ${person.userId}::text as user_id) k offset 0) g
        left join (select true as "isRow", q.* from (${statement}) q) q on true`);
    if (rows[0]?.isCovering) throw wrongGuess;
    isChecked = true;
    return rows[0]?.isRow ? rows.map(({ isCovering: _, isRow: __, ...row }) => row as Row) : [];
  }
  try {
    const result = await read(withQuery(db, query));
    return { result, isChecked };
  } catch (error) {
    if (error === wrongGuess) return undefined;
    throw error;
  }
}
