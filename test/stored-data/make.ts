// Writes the fixture of the version in package.json, by playing the first half of its scenario.

import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { migrationScript } from '../../src/database/migrate.ts';
import { createEngine } from '../../src/index.ts';
import { factsMark, fixtures, harness, releases, variants } from './harness.ts';
import { insertsOf } from './inserts.ts';

const { version } = JSON.parse(readFileSync(join(fixtures, '../../package.json'), 'utf8'));
if (execFileSync('git', ['tag', '--list', `v${version}`], { cwd: fixtures }).length > 0) {
  console.error(`${version} has been released, so its fixture is frozen. Raise the version in package.json.`);
  process.exit(1);
}
const folder = join(fixtures, version);
if (!existsSync(folder)) cpSync(join(fixtures, releases.at(-1)), folder, { recursive: true });
const { program } = await import(join(folder, 'program.ts'));
const { begin } = await import(join(folder, 'begin.ts'));

const heading = `-- Written by Batonflow ${version} through test/stored-data/make.ts. Do not edit.`;
const quiet = { debug() {}, info() {}, warn() {}, error() {} };
const files = { schema: `${heading}\n${migrationScript(0)}` };

for (const [name, variant] of Object.entries(variants)) {
  const dataDir = mkdtempSync(join(tmpdir(), 'batonflow-fixture-'));
  const { options, world } = program({ isDown: true });
  const open = (more = {}) =>
    createEngine({ ...options, ...more, ...variant, dataDir, logger: quiet, pollInterval: 20 });
  let engine = await open();
  try {
    const stopWorking = async (more) => {
      await engine.close({ grace: 0 });
      engine = await open(more);
      return engine;
    };
    const facts = await begin(engine, { ...harness(engine), world, stopWorking });
    const rows = await engine.transaction(insertsOf);
    files[name] = [heading, factsMark + JSON.stringify(facts), ...rows, ''].join('\n');
  } finally {
    await engine.close({ grace: 0 });
    rmSync(dataDir, { recursive: true });
  }
}
for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, `${name}.sql`), text);
console.log(`Wrote ${folder}`);
