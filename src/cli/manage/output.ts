import { limits } from '../../core/limits.ts';
import type { Page, PageOptions } from '../../core/paging.ts';
import { Progress } from '../progress.ts';
import { type Columns, Table } from './table.ts';
import { asCell, asJson, manyLines, oneLine } from './text.ts';

export interface OutputOptions {
  json?: boolean;
  limit?: number;
  all?: boolean;
  cursor?: string;
}

/** Results go to standard output, and all else to standard error. */
export class Output {
  readonly progress: Progress = new Progress();
  readonly #options: OutputOptions;
  /** The reader has had enough, as `head` has. */
  #closed = false;

  constructor(options: OutputOptions) {
    this.#options = options;
  }

  /** Waits for a slow reader. */
  async write(text: string | Uint8Array): Promise<void> {
    if (this.#closed) return;
    if (process.stdout.isTTY) this.progress.clear();
    const error = await new Promise<NodeJS.ErrnoException | null | undefined>((written) =>
      process.stdout.write(text, written),
    );
    if (error && error.code !== 'EPIPE') throw error;
    this.#closed = Boolean(error);
  }

  note(sentence: string): void {
    this.progress.clear();
    process.stderr.write(`${oneLine(sentence)}\n`);
  }

  /** `value` for programs, or `lines` for people. */
  result(value: object, ...lines: string[]): Promise<void> {
    return this.write(
      this.#options.json ? `${asJson(value)}\n` : lines.map((line) => `${oneLine(line)}\n`).join(''),
    );
  }

  /** A line for each field. */
  fields(value: object): Promise<void> {
    const fields = Object.entries(value);
    const width = Math.max(...fields.map(([name]) => name.length));
    return this.result(value, ...fields.map(([name, field]) => `${name.padEnd(width)}  ${asCell(field)}`));
  }

  document(value: { text: string }): Promise<void> {
    return this.#options.json ? this.result(value) : this.write(manyLines(value.text).replace(/\n?$/, '\n'));
  }

  /** Holds one page at a time. */
  async list<Item>(read: (page: PageOptions) => Promise<Page<Item>>, columns: Columns<Item>): Promise<void> {
    const { json, all, limit = 50 } = this.#options;
    const wanted = all ? Number.POSITIVE_INFINITY : limit;
    const table = new Table(columns);
    let cursor: string | null | undefined = this.#options.cursor;
    let count = 0;
    let opening = '{"items":[';
    do {
      const page: Page<Item> = await read({ limit: Math.min(wanted - count, limits.maxPageSize), cursor });
      await this.write(
        json
          ? opening + page.items.map((item, index) => `${count + index ? ',' : ''}\n${asJson(item)}`).join('')
          : table.lines(page.items),
      );
      opening = '';
      count += page.items.length;
      cursor = page.nextCursor;
      this.progress.show(`Listed ${count}`);
    } while (cursor && count < wanted && !this.#closed);
    if (this.#closed) return;
    if (json) await this.write(`\n],"nextCursor":${asJson(cursor)}}\n`);
    else if (cursor)
      this.note(`There are more than these ${count}. See them with --all or a higher --limit.`);
    else if (count === 0) this.note('There are none.');
  }

  /** Byte for byte, unless a terminal reads it. */
  async stream(chunks: AsyncIterable<Uint8Array>): Promise<void> {
    const decoder = new TextDecoder();
    let bytes = 0;
    for await (const chunk of chunks) {
      await this.write(process.stdout.isTTY ? manyLines(decoder.decode(chunk, { stream: true })) : chunk);
      if (this.#closed) return;
      bytes += chunk.length;
      this.progress.show(`Exported ${(bytes / 1e6).toFixed(1)} MB`);
    }
  }
}
