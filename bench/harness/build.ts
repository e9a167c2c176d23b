import { execFileSync } from 'node:child_process';
import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** Compiles the benchmark, so that no measured process has a TypeScript loader in it. Gives the measuring script. */
export function buildMeasurer(): URL {
  if (!existsSync(join(root, 'dist/index.js'))) throw new Error('Build Batonflow first: npm run build');
  const out = join(root, 'bench/dist');
  rmSync(out, { recursive: true, force: true });
  const flags = ['-p', 'bench', '--noCheck', '--noEmit', 'false', '--rootDir', '.', '--outDir', out];
  execFileSync(join(root, 'node_modules/.bin/tsc'), flags, { cwd: root, stdio: 'inherit' });
  symlinkSync(join(root, 'dist'), join(out, 'dist'));
  return pathToFileURL(join(out, 'bench/processes/measurer.js'));
}
