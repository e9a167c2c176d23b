/** A statement, or a piece of one. Interpolated values become parameters; interpolated `Sql` is spliced in. */
export class Sql {
  readonly #strings: readonly string[];
  readonly #values: readonly unknown[];

  constructor(strings: readonly string[], values: readonly unknown[] = []) {
    this.#strings = strings;
    this.#values = values;
  }

  /** Gives the text, and adds the parameters to `parameters`. */
  compile(parameters: unknown[]): string {
    let text = this.#strings[0] ?? '';
    this.#values.forEach((value, index) => {
      text += value instanceof Sql ? value.compile(parameters) : `$${parameters.push(value)}`;
      text += this.#strings[index + 1];
    });
    return text;
  }
}

export function sql(strings: TemplateStringsArray, ...values: unknown[]): Sql {
  return new Sql(strings, values);
}

export const nothing: Sql = sql``;

/** Joins the pieces that are present. */
export function join(pieces: readonly (Sql | false | undefined)[], separator: string): Sql {
  const present = pieces.filter((piece) => piece instanceof Sql);
  return new Sql(['', ...present.map((_, index) => (index < present.length - 1 ? separator : ''))], present);
}

type ColumnType = 'text' | 'uuid' | 'int' | 'bigint' | 'boolean' | 'timestamptz';
type Column<Item> = readonly [
  type: ColumnType,
  read: (item: Item) => string | number | boolean | null | undefined,
];

/**
 * Many items as a table for a `from` clause, with one array parameter per column, so that a statement's
 * text is the same for any number of rows. A `timestamptz` is given in epoch milliseconds.
 */
export function rowsOf<Item>(
  alias: string,
  items: readonly Item[],
  columns: Record<string, Column<Item>>,
): Sql {
  const arrays = Object.values(columns).map(([type, read]) => {
    const values = items.map(read);
    return new Sql(['', `::${type}[]`], [type === 'timestamptz' ? values.map(toIsoText) : values]);
  });
  return new Sql(['unnest(', `) as ${alias}(${Object.keys(columns).join(', ')})`], [join(arrays, ', ')]);
}

export function timestamp(epochMs: number): Sql {
  return sql`${toIsoText(epochMs)}::timestamptz`;
}

function toIsoText(epochMs: unknown): string | null {
  return typeof epochMs === 'number' ? new Date(epochMs).toISOString() : null;
}

/** For a nullable time that a query gave. */
export function toDate(epochMs: number | null): Date | null {
  return epochMs === null ? null : new Date(epochMs);
}
