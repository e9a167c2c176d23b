import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Gives the path of Restate's server, which it installs the first time. */
export function installRestate(): string {
  const cwd = fileURLToPath(new URL('../restate', import.meta.url));
  const name = `@restatedev/restate-server-${process.platform}-${process.arch}`;
  const program = join(cwd, 'node_modules', name, 'bin/restate-server');
  if (!existsSync(program))
    execFileSync('npm', ['ci', '--prefix', cwd, '--ignore-scripts', '--no-audit', '--no-fund'], {
      stdio: 'inherit',
    });
  return program;
}
