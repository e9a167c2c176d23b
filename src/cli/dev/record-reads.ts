import fs from 'node:fs';
import { register, syncBuiltinESMExports } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';

const notTheUsers = [
  fileURLToPath(new URL('../..', import.meta.url)),
  join(tmpdir(), 'jiti/'),
  '/dev/',
  '/proc/',
];

/** Names each of the user's files that `load` imports or reads, such as a YAML document, even if it then fails. */
export async function recordReads<Result>(
  load: () => Promise<Result>,
  onRead: (file: string) => void,
): Promise<Result> {
  const note = (target: unknown): void => {
    const isUrl = target instanceof URL && target.protocol === 'file:';
    if (!isUrl && typeof target !== 'string') return;
    const file = isUrl ? fileURLToPath(target) : resolve(String(target));
    if (!/[\\/]node_modules[\\/]/.test(file) && !notTheUsers.some((folder) => file.startsWith(folder)))
      onRead(file);
  };
  const noting = <Read extends (...given: never[]) => unknown>(read: Read): Read =>
    new Proxy(read, {
      apply(target, self, given) {
        note(given[0]);
        return Reflect.apply(target, self, given);
      },
    });

  // jiti reads TypeScript through fs, but leaves plain ES modules to Node's own loader.
  const { port1: imports, port2: port } = new MessageChannel();
  register('./import-hooks.js', import.meta.url, { data: port, transferList: [port] });
  imports.on('message', (url: string) => note(new URL(url)));
  const [readFileSync, readFile] = [fs.readFileSync, fs.promises.readFile];
  const use = (sync: typeof readFileSync, promised: typeof readFile): void => {
    fs.readFileSync = sync;
    fs.promises.readFile = promised;
    syncBuiltinESMExports();
  };
  use(noting(readFileSync), noting(readFile));
  try {
    return await load();
  } finally {
    use(readFileSync, readFile);
    for (let sent = receiveMessageOnPort(imports); sent; sent = receiveMessageOnPort(imports))
      note(new URL(sent.message));
  }
}
