import {
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  writeFileSync,
} from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CommandError, exitCodes } from '../command.ts';
import { planManifest } from './manifest.ts';

const starter = fileURLToPath(new URL('../../../examples/starter', import.meta.url));
const ignored = ['node_modules/', '.batonflow/', '.env'];

/** Writes the starter project, or nothing at all if one of its files is there already. */
export function init(directory: string): void {
  const folder = resolve(directory);
  const files = readdirSync(starter).filter((name) => name.endsWith('.ts'));
  const taken = files.filter((name) => lstatSync(join(folder, name), { throwIfNoEntry: false }));
  if (taken.length > 0) {
    throw new CommandError(
      exitCodes.failed,
      `Nothing was written, because ${folder} already has ${taken.join(', ')}. Name another folder: batonflow init <directory>.`,
    );
  }
  mkdirSync(folder, { recursive: true });
  const manifest = planManifest(folder);
  for (const name of files) copyFileSync(join(starter, name), join(folder, name), constants.COPYFILE_EXCL);
  writeFileSync(join(folder, 'package.json'), manifest.text);
  const gitignore = join(folder, '.gitignore');
  const hadGitignore = existsSync(gitignore);
  if (!hadGitignore) writeFileSync(gitignore, `${ignored.join('\n')}\n`, { flag: 'wx' });

  const path = relative('', folder);
  const steps = [
    ...(path ? [`cd ${/^\w[\w./-]*$/.test(path) ? path : `'${folder.replaceAll("'", "'\\''")}'`}`] : []),
    ...(manifest.install ? [manifest.install] : []),
    'npx batonflow dev    # claim an expense as Erin, and approve it as Ann',
    manifest.testCommand,
  ];
  console.log(`Wrote ${files.join(', ')}, and set up package.json.`);
  if (hadGitignore)
    console.log('Your .gitignore is as it was. Add .batonflow/ to it: the database lives there.');
  console.log(`\nNext:\n${steps.map((step) => `  ${step}\n`).join('')}`);
  console.log('Then edit expense.ts. The tutorial is node_modules/batonflow/docs/tutorial.md.');
}
