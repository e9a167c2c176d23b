import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { rules } from './check.ts';

const projectRoot = fileURLToPath(new URL('../..', import.meta.url));

/** Safeguards to take out, each with the rule that the checker must then find broken. */
export const sabotages = {
  'deliveries wait for their commit': {
    breaks: rules.committed,
    edit: ['runs/executor/committer.js', 'if (committed.has(transition))', 'if (true)'],
  },
  'a repeated signal is recognised': {
    breaks: rules.signalOnce,
    edit: ['runs/signaller.js', '...given }', '...given, dedupKey: undefined }'],
  },
  'every attempt has the same key': {
    breaks: rules.sameKey,
    edit: [
      'services/destination.js',
      'idempotencyKey: entryId',
      "idempotencyKey: entryId + '.' + Math.random()",
    ],
  },
  'a closed task takes no answer': {
    breaks: rules.oneEnd,
    edit: ['tasks/rules/access.js', 'if (!isOpen(task) || isPastExpiry(task, task.now))', 'if (false)'],
  },
  'a signal is stored before its reply': {
    breaks: rules.kept,
    edit: [
      'runs/signaller.js',
      'this.#inOrder(signal);',
      '(setTimeout(() => this.#inOrder(signal).catch(() => {}), 1500), { duplicate: false });',
    ],
    faults: ['SIGKILL'],
  },
};

/** The built library or, with an `edit`, a changed copy of it in `directory`. */
export function libraryFor(edit, directory) {
  if (!edit) return join(projectRoot, 'dist/index.js');
  const [file, before, after] = edit;
  for (const name of ['dist', 'package.json'])
    cpSync(join(projectRoot, name), join(directory, name), { recursive: true });
  symlinkSync(join(projectRoot, 'node_modules'), join(directory, 'node_modules'));
  const code = readFileSync(join(directory, 'dist', file), 'utf8');
  if (!code.includes(before)) throw new Error(`${file} no longer holds: ${before}`);
  writeFileSync(join(directory, 'dist', file), code.replace(before, after));
  return join(directory, 'dist/index.js');
}
