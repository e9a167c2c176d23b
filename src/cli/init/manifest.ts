import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { CommandError, exitCodes } from '../command.ts';

type Names = Record<string, string>;

interface Manifest {
  type?: string;
  scripts?: Names;
  dependencies?: Names;
  devDependencies?: Names;
}

export interface ManifestPlan {
  text: string;
  /** The command that installs what is missing, if anything is. */
  install?: string;
  testCommand: string;
}

const ours: Names = createRequire(import.meta.url)('../../../package.json').dependencies;

const scripts = {
  dev: 'batonflow dev',
  start: 'batonflow serve --config production.config.ts',
  test: 'node --import=jiti/register --test *.test.ts',
};

/** The folder's package.json with what the starter needs added. What the user chose stays. */
export function planManifest(folder: string): ManifestPlan {
  const path = join(folder, 'package.json');
  const source = existsSync(path) ? readFileSync(path, 'utf8').replace(/^\uFEFF/, '') : '{ "private": true }';
  const manifest = parse(source, path);

  // In a project that has code, the type decides what that code means.
  if (!manifest.type && readdirSync(folder).every(isNoCode)) manifest.type = 'module';
  if (manifest.scripts?.test?.includes('Error: no test specified')) delete manifest.scripts.test;
  const { start, ...harmless } = scripts;
  // Without a script, "npm start" runs server.js.
  manifest.scripts = {
    ...harmless,
    ...(!existsSync(join(folder, 'server.js')) && { start }),
    ...manifest.scripts,
  };

  // npm hoists Batonflow's own copies to where the starter finds them. Other package managers need them declared.
  for (const [name, section] of [
    ['zod', 'dependencies'],
    ['jiti', 'devDependencies'],
  ] as const) {
    if (!manifest.dependencies?.[name] && !manifest.devDependencies?.[name])
      manifest[section] = { ...manifest[section], [name]: String(ours[name]) };
  }

  const indent = /^[ \t]+(?=")/m.exec(source)?.[0] ?? 2;
  const text = `${JSON.stringify(manifest, null, indent)}\n`;
  return {
    text: source.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text,
    install: installCommand(path),
    testCommand: manifest.scripts.test === scripts.test ? 'npm test' : scripts.test.replace('*', 'expense'),
  };
}

function parse(source: string, path: string): Manifest {
  let problem = 'it holds no object';
  try {
    const manifest = JSON.parse(source);
    if (typeof manifest === 'object' && manifest !== null && !Array.isArray(manifest)) return manifest;
  } catch (error) {
    problem = (error as Error).message;
  }
  throw new CommandError(exitCodes.usage, `Nothing was written, because ${path} is not valid: ${problem}.`);
}

function isNoCode(name: string): boolean {
  return /^(\.git\w*|\.npmrc|\.DS_Store|node_modules|LICENSE)$|\.(json|tgz|md|lock|yaml)$/.test(name);
}

function installCommand(manifestPath: string): string | undefined {
  const { resolve } = createRequire(manifestPath);
  // Not `resolve` itself, which would also find what NODE_PATH or the package's own name gives.
  const isInstalled = (name: string): boolean =>
    (resolve.paths(name) ?? []).some(
      (folder) => folder.endsWith('node_modules') && existsSync(join(folder, name)),
    );
  if (!isInstalled('batonflow')) return 'npm install <the batonflow package>';
  return isInstalled('zod') && isInstalled('jiti') ? undefined : 'npm install';
}
