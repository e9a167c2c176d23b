export interface Table {
  title: string;
  columns: string[];
  rows: (string | number | undefined)[][];
}

/** Three significant digits, and every digit of a whole number. */
export function figure(value: number | undefined): string {
  // A reading that passed through JSON has null for what could not be read.
  if (value == null || Number.isNaN(value)) return '–';
  return value.toLocaleString(
    'en',
    value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 },
  );
}

/** Markdown, padded so that it also reads well in a terminal. */
export function markdown({ title, columns, rows }: Table): string {
  const cells = [
    columns,
    ...rows.map((row) => row.map((cell) => (typeof cell === 'string' ? cell : figure(cell)))),
  ];
  const widths = columns.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  const lines = cells
    .toSpliced(
      1,
      0,
      widths.map((width) => '-'.repeat(width)),
    )
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] as number)).join(' | ')} |`);
  return `\n## ${title}\n\n${lines.join('\n')}`;
}

/** Joins the tables of one title, with each row once, and leaves out the empty ones. */
export function joinTables(tables: Table[]): Table[] {
  const joined = new Map<string, Table>();
  for (const table of tables.filter(({ rows }) => rows.length > 0)) {
    const rows = [...(joined.get(table.title)?.rows ?? []), ...table.rows];
    joined.set(table.title, { ...table, rows: [...new Map(rows.map((row) => [row.join(), row])).values()] });
  }
  return [...joined.values()];
}
