import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { PGlite } from '@electric-sql/pglite';

/**
 * A new cluster in memory. Making one takes five times as long as loading one, and test runners start a process for
 * each file, so the first leaves a copy in `cacheFile`. A copy that is missing, damaged or unwritable only costs time.
 */
export async function emptyCluster(cacheFile: () => string = besidePglite): Promise<PGlite> {
  try {
    return await PGlite.create({ loadDataDir: new Blob([gunzipSync(readFileSync(cacheFile()))]) });
  } catch {
    const pglite = await PGlite.create();
    await save(pglite, cacheFile).catch(() => {});
    return pglite;
  }
}

function besidePglite(): string {
  const folder = join(createRequire(import.meta.url).resolve('@electric-sql/pglite'), '../..');
  const { version } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return join(folder, '../../.cache/batonflow', `empty-pglite-${version}.tar.gz`);
}

/** Writes under another name, so that a process beside this one never reads half of it. */
async function save(pglite: PGlite, cacheFile: () => string): Promise<void> {
  const file = cacheFile();
  const draft = `${file}.${randomUUID()}`;
  mkdirSync(dirname(file), { recursive: true });
  try {
    const archive = await (await pglite.dumpDataDir('none')).arrayBuffer();
    writeFileSync(draft, gzipSync(archive, { level: 1 }));
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}
