import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { toErrorRecord } from '../core/error-record.ts';
import { BatonflowError } from '../core/errors.ts';

const ownCode = fileURLToPath(new URL('..', import.meta.url));

/** Says in one sentence why the configuration at `path`, or something that it imports, did not load. */
export function loadFailure(path: string, cause: unknown): BatonflowError {
  return new BatonflowError('invalid_configuration', `${explain(path, cause).replace(/\.$/, '')}.`, {
    cause,
  });
}

function explain(path: string, cause: unknown): string {
  const { name, message } = toErrorRecord(cause);
  // jiti puts the place of a syntax error on the last line, and counts columns from 0.
  const [, problem, file, line, column] = /^\w+: (.*?)\s*\n (.+):(\d+):(\d+)$/s.exec(message) ?? [];
  if (problem && file) return `${shown(file)}:${line}:${Number(column) + 1} does not compile: ${problem}`;
  const [, missing, importer] = /^Cannot find module '(.+)'\nRequire stack:\n- (.+)/.exec(message) ?? [];
  if (missing && importer) {
    const advice = /^[./]/.test(missing) ? 'does not exist' : 'is not installed';
    return `${shown(importer)} imports "${missing}", which ${advice}`;
  }
  const reason = name === 'Error' || name === 'BatonflowError' ? message : `${name}: ${message}`;
  return `${usersFileIn(cause) ?? shown(path)} failed to load: ${reason}`;
}

/** Without its line: that is a line of the compiled code, unless Node was told to follow source maps. */
function usersFileIn(error: unknown): string | undefined {
  for (const [, place = ''] of String(Object(error).stack).matchAll(/^ +at (?:.*? \()?(.+):\d+:\d+\)?$/gm)) {
    const file = place.startsWith('file:') ? fileURLToPath(place) : place;
    if (!/^(node:|data:)|node_modules/.test(file) && !file.startsWith(ownCode)) return shown(file);
  }
  return undefined;
}

function shown(file: string): string {
  const near = relative('', file);
  return near.startsWith('..') ? file : near;
}
