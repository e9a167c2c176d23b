import { asCell } from './text.ts';

/** Headings, and how to read each from an item. The first is its id, and free text comes last. */
export type Columns<Item> = Record<string, (item: Item) => unknown>;

const maxCellLength = 100;

/** Lays out one page after another. A column only ever widens. */
export class Table<Item> {
  readonly #columns: Columns<Item>;
  readonly #widths: number[] = [];

  constructor(columns: Columns<Item>) {
    this.#columns = columns;
  }

  lines(items: readonly Item[]): string {
    const rows = items.map((item) =>
      Object.values(this.#columns).map((read, index) => {
        // Two spaces are what parts the columns.
        const cell = asCell(read(item));
        return index === 0 ? cell : clip(cell.replace(/\s{2,}/g, ' '));
      }),
    );
    if (this.#widths.length === 0 && rows.length > 0)
      rows.unshift(Object.keys(this.#columns).map((heading) => heading.toUpperCase()));
    for (const row of rows)
      for (const [index, cell] of row.entries())
        this.#widths[index] = Math.max(this.#widths[index] ?? 0, cell.length);
    return rows
      .map((row) => row.map((cell, index) => cell.padEnd(this.#widths[index] as number)).join('  '))
      .map((line) => `${line.trimEnd()}\n`)
      .join('');
  }
}

function clip(cell: string): string {
  if (cell.length <= maxCellLength) return cell;
  return `${cell.slice(0, maxCellLength - 1).replace(/\p{Surrogate}$/u, '')}…`;
}
