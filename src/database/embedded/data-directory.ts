import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { NodeFS } from '@electric-sql/pglite/nodefs';
import { BatonflowError } from '../../core/errors.ts';
import { diskFull } from '../failures.ts';
import { syncPath, syncTree } from '../fsync.ts';
import { abandon, type PostgresModule } from './crashes.ts';
import { hasRoom } from './disk-room.ts';

/**
 * Makes the directory if need be, and takes the operating system's lock, which a crash releases and a slow holder
 * never loses. Returns the function that releases it.
 */
export async function lockDirectory(dataDir: string): Promise<() => void> {
  // Loaded late, since a database in memory needs no lock, and so works where the addon has no build.
  const { tryLock } = await import('fs-native-extensions').catch((cause) => {
    throw new BatonflowError(
      'invalid_configuration',
      'The embedded database cannot lock its directory, because the addon fs-native-extensions does not load ' +
        'here. It has no build for Alpine: use a PostgreSQL server, or an image with glibc such as node:slim. ' +
        'It cannot be bundled: mark it as external, or in Next.js list batonflow in serverExternalPackages.',
      { cause },
    );
  });
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const descriptor = openSync(join(dataDir, 'lock'), 'a');
  if (tryLock(descriptor)) return () => closeSync(descriptor);
  closeSync(descriptor);
  throw new BatonflowError(
    'data_dir_locked',
    `The embedded database in ${dataDir} is in use by another Batonflow engine. Stop that one, choose ` +
      'another dataDir, or give both a PostgreSQL server to share.',
  );
}

interface EmscriptenNodeFs {
  stream_ops: {
    fsync?: (stream: { nfd: number; node: { mode: number } }) => number;
    write(stream: object, buffer: Uint8Array, offset: number, length: number, position: number): number;
  };
  tryFSOperation(operation: () => void): void;
}

/** The major version of the PostgreSQL in PGlite, which cannot read the files of another. */
export const postgresMajor = 19;

const onWindows = process.platform === 'win32';
const directoryMode = 0o40000;

/** PGlite's Node file system ignores `fsync`. This one passes it to the disk, and never writes only a part. */
class SyncingFileSystem extends NodeFS {
  module: PostgresModule | undefined;

  override async init(...parameters: Parameters<NodeFS['init']>): ReturnType<NodeFS['init']> {
    const { emscriptenOpts } = await super.init(...parameters);
    emscriptenOpts.preRun?.push((module) => {
      this.module = module as unknown as PostgresModule;
      const nodeFs = (module as unknown as { NODEFS: EmscriptenNodeFs }).NODEFS;
      nodeFs.stream_ops.fsync = ({ nfd, node }) => {
        // Windows cannot sync a directory.
        if (!(onWindows && node.mode & directoryMode)) nodeFs.tryFSOperation(() => fsyncSync(nfd));
        return 0;
      };
      // A disk that fills takes a part without an error, which PGlite overlooks when it makes a cluster.
      const { write } = nodeFs.stream_ops;
      nodeFs.stream_ops.write = (stream, buffer, offset, length, position) => {
        for (let done = 0; done < length; )
          done += write(stream, buffer, offset + done, length - done, position + done);
        return length;
      };
    });
    return { emscriptenOpts };
  }
}

/** Opens the cluster in `directory`, creating it if need be, with every commit synced to disk. */
export async function openCluster(directory: string): Promise<PGlite> {
  if (!existsSync(directory)) await createCluster(directory);
  refuseOtherMajor(directory);
  // We hold the directory's lock, and PostgreSQL refuses to start beside one of its own that was left half written.
  rmSync(join(directory, 'postmaster.pid'), { force: true });
  // -F turns syncing off, and the default method, fdatasync, never reaches the file system.
  const params = PGlite.defaultStartParams.filter((flag) => flag !== '-F');
  return start(directory, [...params, '-c', 'wal_sync_method=fsync']);
}

async function start(directory: string, startParams: string[]): Promise<PGlite> {
  const fs = new SyncingFileSystem(directory);
  let reason: string | undefined;
  const onStderr = (line: string): boolean => {
    reason ??= /(?:FATAL|PANIC): +(.*)/.exec(line)?.[1];
    return false;
  };
  try {
    return await PGlite.create({ fs, startParams, onStderr });
  } catch (cause) {
    if (fs.module?._clear_setitimer) abandon(fs.module);
    if (!hasRoom(dirname(directory))) throw diskFull(cause);
    throw reason ? new Error(reason, { cause }) : cause;
  }
}

function refuseOtherMajor(directory: string): void {
  const stamp = join(directory, 'PG_VERSION');
  // PGlite takes a directory without this file for an empty one, and would make a new cluster over it.
  if (!existsSync(stamp)) {
    throw new BatonflowError(
      'invalid_configuration',
      `${directory} is not a whole embedded database, since it has no PG_VERSION, so restore it from a backup or ` +
        'choose another dataDir.',
    );
  }
  const major = Number.parseInt(readFileSync(stamp, 'utf8'), 10);
  if (major === postgresMajor) return;
  throw new BatonflowError(
    'invalid_configuration',
    `The embedded database in ${dirname(directory)} was made by PostgreSQL ${major} and this Batonflow embeds ` +
      `${postgresMajor}, so open it with the Batonflow that made it, which can also move it to a server.`,
  );
}

/** Builds the cluster under another name, so that a crash never leaves half of one in its place. */
async function createCluster(directory: string): Promise<void> {
  const draft = `${directory}.new`;
  rmSync(draft, { recursive: true, force: true });
  try {
    await (await start(draft, PGlite.defaultStartParams)).close();
    await syncTree(draft);
    renameSync(draft, directory);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  for (const parent of [dirname(directory), dirname(dirname(directory))]) await syncPath(parent, 'directory');
}
