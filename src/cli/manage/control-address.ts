import { randomUUID } from 'node:crypto';
import { mkdir, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const onWindows = process.platform === 'win32';
/** A longer path to a socket is cut short without a word. */
const maxSocketPathBytes = 100;

function homeOf(dataDir: string): string {
  return resolve(dataDir, 'control');
}

/** Makes a directory that only its owner can enter, in place of any that a crash has left. */
export async function createAddress(dataDir: string): Promise<void> {
  await removeAddress(dataDir);
  await mkdir(homeOf(dataDir), { mode: 0o700 });
  if (onWindows) await writeFile(join(homeOf(dataDir), 'pipe'), `\\\\.\\pipe\\batonflow-${randomUUID()}`);
}

export function removeAddress(dataDir: string): Promise<void> {
  return rm(homeOf(dataDir), { recursive: true, force: true });
}

/** Lends `use` a path to the socket that is short enough to listen on or connect to. */
export async function withAddress<Result>(
  dataDir: string,
  use: (path: string) => Promise<Result>,
): Promise<Result> {
  const home = homeOf(dataDir);
  if (onWindows) return use(await readFile(join(home, 'pipe'), 'utf8'));
  if (Buffer.byteLength(join(home, 'socket')) <= maxSocketPathBytes) return use(join(home, 'socket'));
  const shortcut = await mkdtemp(join(tmpdir(), 'batonflow-'));
  try {
    await symlink(home, join(shortcut, 'to'));
    return await use(join(shortcut, 'to', 'socket'));
  } finally {
    await rm(shortcut, { recursive: true });
  }
}
