import { createWriteStream } from 'node:fs';
import { type FileHandle, open, rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { BatonflowError } from '../../../core/errors.ts';
import { schemaError } from '../../../core/validation.ts';
import {
  type CheckItem,
  type CheckSource,
  childStartSchema,
  codeScheduleSchema,
  outboxTargetSchema,
  parseJson,
  type ReadItem,
  recordedRunSchema,
} from './source.ts';

// JSON Lines: an opening line, a line for each child start, run, outbox target and schedule, and a closing line whose
// count shows that none is missing.

const opening = { batonflow: 'histories', format: 1 } as const;
const openingSchema = z.object({
  batonflow: z.literal(opening.batonflow),
  format: z.literal(opening.format),
});
const closingSchema = z.strictObject({ records: z.int() });

/** The file appears whole or not at all, and only its owner may read it, since histories hold payloads. */
export async function writeHistoryFile(file: string, items: AsyncIterable<CheckItem>): Promise<void> {
  async function* lines(): AsyncGenerator<string> {
    let count = 0;
    yield `${JSON.stringify(opening)}\n`;
    for await (const item of items) {
      count++;
      yield `${JSON.stringify(item)}\n`;
    }
    yield `${JSON.stringify({ records: count })}\n`;
  }
  const draft = `${file}.${process.pid}.part`;
  try {
    await pipeline(lines, createWriteStream(draft, { mode: 0o600 }));
    await rename(draft, file);
  } catch (error) {
    await rm(draft, { force: true });
    throw error instanceof BatonflowError ? error : fileError(file, 'written', error);
  }
}

export async function readHistoryFile(file: string): Promise<CheckSource> {
  const handle = await open(file).catch((error) => Promise.reject(fileError(file, 'read', error)));
  return { items: parseLines(file, linesOf(file, handle)), close: () => handle.close() };
}

async function* linesOf(file: string, handle: FileHandle): AsyncGenerator<string> {
  try {
    yield* handle.readLines({ encoding: 'utf8', autoClose: false });
  } catch (error) {
    throw fileError(file, 'read', error);
  }
}

async function* parseLines(file: string, lines: AsyncIterable<string>): AsyncGenerator<ReadItem> {
  let number = 0;
  let opened = false;
  /** The records since the opening line. Undefined outside an export: several may follow one another. */
  let count: number | undefined;
  for await (const line of lines) {
    const place = `${file}, line ${++number}`;
    // trim() also removes a byte order mark.
    if (!line.trim()) continue;
    const value = parseJson(line.trim());
    if (count === undefined) {
      if (!openingSchema.safeParse(value).success) {
        yield { unreadable: `${place} is not the start of a UTF-8 export of this version.` };
        return;
      }
      opened = true;
      count = 0;
      continue;
    }
    const closing = closingSchema.safeParse(value).data;
    if (closing) {
      if (closing.records !== count)
        yield { unreadable: `${place} counts ${closing.records} records, but ${count} are there.` };
      count = undefined;
    } else {
      count++;
      yield parseItem(value, place);
    }
  }
  if (!opened) yield { unreadable: `${file} is empty.` };
  else if (count !== undefined) yield { unreadable: `${file} is cut short: its closing line is missing.` };
}

function schemaOf(line: object): z.ZodType<CheckItem> {
  if ('childRunId' in line) return childStartSchema;
  if ('scheduleId' in line) return codeScheduleSchema;
  return 'target' in line ? outboxTargetSchema : recordedRunSchema;
}

function parseItem(value: unknown, place: string): ReadItem {
  if (value === undefined) return { unreadable: `${place} is not JSON.` };
  const parsed = schemaOf(Object(value)).safeParse(value);
  if (parsed.success) return parsed.data;
  return { unreadable: schemaError('invalid_argument', place, parsed.error.issues).message };
}

function fileError(file: string, verb: string, cause: unknown): BatonflowError {
  const message = `${file} cannot be ${verb}: ${(cause as Error).message}.`;
  return new BatonflowError('invalid_argument', message, { cause });
}
