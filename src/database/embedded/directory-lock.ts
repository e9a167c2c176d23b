import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { tryLock } from 'fs-native-extensions';
import { BatonflowError } from '../../core/errors.ts';

/**
 * Takes the operating system's lock, which a crash releases and a slow holder never loses.
 * Gives the function that releases it.
 */
export function lockDirectory(dataDir: string): () => void {
  const descriptor = openSync(join(dataDir, 'lock'), 'a');
  if (tryLock(descriptor)) return () => closeSync(descriptor);
  closeSync(descriptor);
  throw new BatonflowError(
    'data_dir_locked',
    `The embedded database in ${dataDir} is in use by another Batonflow engine. Stop that one, choose ` +
      'another dataDir, or give both a PostgreSQL server to share.',
  );
}
