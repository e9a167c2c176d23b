import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Plugin } from 'vite';

/** Writes a `.gz` beside each script and style sheet, which the handler then serves in its place. */
export function precompress(): Plugin {
  return {
    name: 'precompress',
    async writeBundle({ dir = '' }, bundle) {
      const files = Object.values(bundle).filter(({ fileName }) => /\.(js|css)$/.test(fileName));
      await Promise.all(
        files.map(async (file) => {
          const packed = await promisify(gzip)(file.type === 'chunk' ? file.code : file.source);
          await writeFile(join(dir, `${file.fileName}.gz`), packed);
        }),
      );
    },
  };
}
