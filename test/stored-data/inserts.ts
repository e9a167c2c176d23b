import { readTables } from '../../src/database/moving/move.ts';

/** The statements that put all rows into an empty schema. */
export async function insertsOf(tx) {
  const query = async (text) => (await tx.query(text)).rows;
  await query(`set local timezone = 'UTC'`);
  const inserts = [];
  for (const { name, columns } of await readTables({ query: (statement) => query(statement.compile([])) })) {
    const values = columns.map((column) => `quote_nullable(${column})`).join(', ');
    const rows = await query(`select '(' || concat_ws(',', ${values}) || ')' as row from ${name} order by 1`);
    if (rows.length > 0)
      inserts.push(
        `insert into ${name} (${columns.join(', ')}) values\n${rows.map(({ row }) => row).join(',\n')};`,
      );
  }
  return inserts;
}
