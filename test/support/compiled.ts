import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** The program runs against the build, and must share its modules. */
const keepBuildApart = {
  name: 'keep the build apart',
  setup({ onResolve }) {
    onResolve({ filter: /^batonflow($|\/)/ }, ({ path }) => ({
      path: join(root, path.replace('batonflow', 'dist'), 'index.js'),
      external: true,
    }));
    onResolve({ filter: /^\.\..*\/dist\// }, ({ path, resolveDir }) => ({
      path: resolve(resolveDir, path),
      external: true,
    }));
  },
};

/** Compiles a program that is started many times, since a loader for TypeScript would triple the cost of each start. */
export async function compiled(url) {
  const entry = fileURLToPath(url);
  const cache = join(root, 'node_modules/.cache');
  mkdirSync(cache, { recursive: true });
  const outdir = mkdtempSync(join(cache, 'batonflow-program-'));
  process.once('exit', () => rmSync(outdir, { recursive: true, force: true }));
  await build({
    entryPoints: [entry],
    outdir,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
    plugins: [keepBuildApart],
  });
  return join(outdir, `${basename(entry, '.ts')}.mjs`);
}
