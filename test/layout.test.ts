import { readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, posix, sep } from 'node:path';
import { parseSync, Visitor } from 'vite';
import { expect, test } from 'vitest';
import { projectRoot } from './support/processes.ts';

const root = join(projectRoot, 'src');
const files = readdirSync(root, { recursive: true, encoding: 'utf8' })
  .map((path) => path.replaceAll(sep, '/'))
  .filter((path) => /(?<!\.test)\.tsx?$/.test(path));
const imports = new Map(files.map((file) => [file, importsOf(file)]));

/** Each has a package's name, or a path under `src/`. */
function importsOf(file) {
  const found = [];
  const note = ({ type, source, importKind, exportKind }) => {
    if (typeof source?.value !== 'string') return;
    const isOurs = source.value.startsWith('.');
    found.push({
      target: isOurs ? posix.join(posix.dirname(file), source.value) : source.value,
      isOurs,
      isType: type === 'TSImportType' || (importKind ?? exportKind) === 'type',
    });
  };
  new Visitor({
    ImportDeclaration: note,
    ImportExpression: note,
    TSImportType: note,
    ExportAllDeclaration: note,
    ExportNamedDeclaration: note,
  }).visit(parseSync(file, readFileSync(join(root, file), 'utf8')).program);
  return found;
}

/** The refused imports in all that these files load, directly or not. Types load nothing. */
function refusedFrom(starts, isRefused) {
  const reached = new Set(files.filter((file) => starts.test(file)));
  expect(reached.size).toBeGreaterThan(0);
  const refused = [];
  for (const file of reached) {
    for (const { target, isType } of imports.get(file) ?? []) {
      if (isType) continue;
      if (isRefused(target)) refused.push(`${file} imports ${target}`);
      else reached.add(target);
    }
  }
  return refused;
}

test('imports point only downwards in the layout of docs/architecture.md', () => {
  const [, layout] = readFileSync(join(projectRoot, 'docs/architecture.md'), 'utf8').split(
    '| Folder in `src/` |',
  );
  const folders = [...layout.split(/\n\s*\n/)[0].matchAll(/^\| (`.*?`) \|/gm)].map(([, cell]) =>
    cell.match(/[\w-]+/g),
  );
  const rows = [['index.ts'], ...folders];
  const folderOf = (path) => path.split('/')[0];
  expect(rows.flat().sort()).toEqual([...new Set(files.map(folderOf))].sort());

  const rowOf = (path) => rows.findIndex((row) => row.includes(folderOf(path)));
  const upward = files.flatMap((file) =>
    imports
      .get(file)
      // The published JSON Schema is data, and belongs to no folder.
      .filter(({ target }) => target !== '../docs/workflow.schema.json')
      .filter(({ target, isOurs }) =>
        isOurs ? rowOf(target) < rowOf(file) : folderOf(target) === 'batonflow',
      )
      .map(({ target }) => `${file} imports ${target}`),
  );
  expect(upward).toEqual([]);
});

test('code that runs in a browser loads no storage, and nothing of Node.js', () => {
  const inBrowser = /^(ui|client|expressions|forms(?!\/registry))\//;
  const storage = /^(database\/|pg$|@electric-sql\/|@redis\/)/;
  expect(refusedFrom(inBrowser, (target) => storage.test(target) || isBuiltin(target))).toEqual([]);
});

test('workflows and their replay load nothing that does I/O', () => {
  const ours = /^(workflow\/|core\/|database\/codec\.ts$)/;
  const others = /^(luxon|tinyqueue|uuid|zod|node:(async_hooks|crypto|timers|util|v8))$/;
  expect(refusedFrom(/^workflow\//, (target) => !ours.test(target) && !others.test(target))).toEqual([]);
});
