import { createReadStream } from 'node:fs';
import { hasCode } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { invalidDocument } from '../yaml/problems.ts';
import { readYaml } from '../yaml/read.ts';
import { usageError } from './exit.ts';

/** Reads a file, or standard input if `file` is `-`. Unless `fatal`, bytes that are not UTF-8 are replaced. */
export async function readText(file: string, { fatal = true } = {}): Promise<string> {
  const name = nameOf(file);
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of file === '-' ? process.stdin : createReadStream(file)) {
      bytes += chunk.length;
      if (bytes > limits.maxPayloadBytes) break;
      chunks.push(chunk);
    }
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    throw usageError(
      code === 'ENOENT' ? `There is no file ${file}.` : `${name} cannot be read (${message}).`,
    );
  }
  if (bytes > limits.maxPayloadBytes)
    throw usageError(`${name} is larger than ${limits.maxPayloadBytes} bytes.`);
  try {
    return new TextDecoder('utf-8', { fatal }).decode(Buffer.concat(chunks));
  } catch {
    throw usageError(`${name} is not UTF-8 text, so save it as UTF-8.`);
  }
}

/** Parses the JSON or YAML of `--data` or `--file`. Returns undefined if neither is set. */
export async function readData({ data, file }: { data?: string; file?: string }): Promise<unknown> {
  if (file !== undefined) return parse(await readText(file), nameOf(file));
  if (data === undefined) return undefined;
  if (/^(-|@.*|[^\s"'{[]+\.(json|ya?ml))$/i.test(data))
    throw usageError(
      '--data takes the JSON or YAML itself, so name a file with --file, or put quotes around text.',
    );
  return parse(data, '--data');
}

function parse(text: string, name: string): unknown {
  if (text.trim() === '') throw usageError(`${name} is empty.`);
  try {
    const { data, problems, locate } = readYaml(text);
    if (problems.length > 0)
      throw invalidDocument(problems.map((problem) => ({ ...problem, ...locate(problem.path) })));
    return data;
  } catch (error) {
    if (!hasCode(error, 'invalid_document')) throw error;
    throw usageError(
      error.message.replace(/^The document is not valid/, () => `${name} is not valid JSON or YAML`),
    );
  }
}

function nameOf(file: string): string {
  return file === '-' ? 'Standard input' : file;
}
