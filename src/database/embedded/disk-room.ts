import { closeSync, openSync, rmSync, statfsSync, writeSync } from 'node:fs';
import { join } from 'node:path';

/** A new segment of PostgreSQL's log, and some pages. */
const neededBytes = 20 * 1024 * 1024;

/** Whether the database could write on. It tries, since a quota does not show in the count of free blocks. */
export function hasRoom(directory: string): boolean {
  const path = join(directory, 'room');
  try {
    const { bavail, bsize } = statfsSync(directory);
    if (bavail * bsize < neededBytes) return false;
    const zeros = Buffer.alloc(1024 * 1024);
    const descriptor = openSync(path, 'w');
    try {
      for (let written = 0; written < neededBytes; ) written += writeSync(descriptor, zeros);
    } finally {
      closeSync(descriptor);
      rmSync(path);
    }
    return true;
  } catch (error) {
    // Node.js has no code for a quota's error, which is 122 on Linux and 69 on macOS.
    const { code, errno } = error as NodeJS.ErrnoException;
    return !(code === 'ENOSPC' || code === 'EFBIG' || errno === -122 || errno === -69);
  }
}
