import fs from 'node:fs';
import { register, syncBuiltinESMExports } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';

const pollMs = 100;

/** Returns a value that changes when the file is saved, removed or replaced. */
export function fileStamp(file: string): string {
  try {
    const { ino, size, mtimeMs } = fs.statSync(file);
    return `${ino} ${size} ${mtimeMs}`;
  } catch {
    return 'missing';
  }
}

/** Polls by path, which unlike `fs.watch` survives a save by rename and works on mounted volumes. */
export class WatchedFiles {
  readonly #stamps = new Map<string, string>();

  /** The stamp is from when the file was read, so that a save during the start is not missed. */
  add(file: string, stamp: string = fileStamp(file)): void {
    if (!this.#stamps.has(file)) this.#stamps.set(file, stamp);
  }

  /** After a failure the fix may be a file that does not exist yet. */
  addFolders(): void {
    for (const file of [...this.#stamps.keys()]) this.add(dirname(file));
  }

  /** Returns a changed file once the writing has stopped, or undefined once `signal` aborts. */
  async nextChange(signal: AbortSignal): Promise<string | undefined> {
    let before = '';
    while (!signal.aborted) {
      const changed = [...this.#stamps].flatMap(([file, read]) => {
        const stamp = fileStamp(file);
        return stamp === read ? [] : { file, stamp };
      });
      const now = JSON.stringify(changed);
      if (changed[0] && now === before) return changed[0].file;
      before = now;
      await delay(pollMs);
    }
    return undefined;
  }
}

const ownCode = fileURLToPath(new URL('../../..', import.meta.url));
const ignoredFolders = [ownCode, join(tmpdir(), 'jiti/')];
const ignoredFiles = /[\\/]node_modules[\\/]|^\/proc\/|^\/dev\/(?!shm\/)/;

/** Reports each of the user's files that `load` imports or reads, such as a YAML document, even if it then fails. */
export async function recordReads<Result>(
  load: () => Promise<Result>,
  onRead: (file: string) => void,
): Promise<Result> {
  const record = (target: unknown): void => {
    const isUrl = target instanceof URL && target.protocol === 'file:';
    if (!isUrl && typeof target !== 'string') return;
    const file = isUrl ? fileURLToPath(target) : resolve(String(target));
    if (!ignoredFiles.test(file) && !ignoredFolders.some((folder) => file.startsWith(folder))) onRead(file);
  };
  const recording = <Read extends (...args: never[]) => unknown>(read: Read): Read =>
    new Proxy(read, {
      apply(target, self, args) {
        record(args[0]);
        return Reflect.apply(target, self, args);
      },
    });

  // jiti reads TypeScript through fs, but leaves plain ES modules to Node's own loader.
  const { port1: imports, port2: port } = new MessageChannel();
  register('./import-hooks.js', import.meta.url, { data: port, transferList: [port] });
  imports.on('message', (url: string) => record(new URL(url)));
  const [readFileSync, readFile] = [fs.readFileSync, fs.promises.readFile];
  const install = (sync: typeof readFileSync, promised: typeof readFile): void => {
    fs.readFileSync = sync;
    fs.promises.readFile = promised;
    syncBuiltinESMExports();
  };
  install(recording(readFileSync), recording(readFile));
  try {
    return await load();
  } finally {
    install(readFileSync, readFile);
    for (let sent = receiveMessageOnPort(imports); sent; sent = receiveMessageOnPort(imports))
      record(new URL(sent.message));
  }
}
