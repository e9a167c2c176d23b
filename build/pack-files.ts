import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import { promisify } from 'node:util';
import { brotliCompress, gzip } from 'node:zlib';
import type { Plugin } from 'vite';

const moduleName = 'files.js';

interface PackOptions {
  /** Maps more names to paths: they are packed, but not copied to the folder. */
  extraFiles?: Record<string, string>;
  /** The names of the files that are packed with Brotli as well. It takes about two seconds for a megabyte. */
  withBrotli?: RegExp;
}

/**
 * Compresses the build's output into one module, which the handler serves it from. A host's bundler includes a module,
 * but would leave a folder behind.
 */
export function packFiles({ extraFiles = {}, withBrotli }: PackOptions): Plugin {
  return {
    name: 'pack-files',
    async writeBundle({ dir = '' }) {
      const paths = (await readdir(dir, { recursive: true, withFileTypes: true }))
        .filter((entry) => entry.isFile() && entry.name !== moduleName)
        .map((entry) => join(entry.parentPath, entry.name))
        .sort();
      const built = paths.map((path) => [relative(dir, path).replaceAll(sep, '/'), path] as const);
      const all = [...built, ...Object.entries(extraFiles)];
      const chosen = all.filter(([name]) => withBrotli?.test(name));
      const [brotliFiles, files] = await Promise.all([
        packedMap(chosen, promisify(brotliCompress)),
        packedMap(all, promisify(gzip)),
      ]);
      await writeFile(
        join(dir, moduleName),
        `export const files = ${files};\nexport const brotliFiles = ${brotliFiles};\n`,
      );
    },
  };
}

async function packedMap(
  files: (readonly [name: string, path: string])[],
  compress: (content: Buffer) => Promise<Buffer>,
): Promise<string> {
  const entries = await Promise.all(
    files.map(async ([name, path]) => [name, (await compress(await readFile(path))).toString('base64')]),
  );
  return `new Map(${JSON.stringify(entries)})`;
}
