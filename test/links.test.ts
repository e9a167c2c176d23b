import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot } from './support/processes.ts';

const pagesIn = (folder, recursive) =>
  readdirSync(join(projectRoot, folder), { recursive })
    .filter((name) => name.endsWith('.md') && !name.includes('node_modules'))
    .map((name) => join(folder, name));
const pages = [...pagesIn('.', false), ...pagesIn('docs', true), ...pagesIn('examples', true)];

const proseOf = (page) => readFileSync(join(projectRoot, page), 'utf8').replace(/^ *```[\s\S]*?^ *```/gm, '');

/** As GitHub makes them. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );

const links = pages.flatMap((page) =>
  [...proseOf(page).matchAll(/\]\((?![a-z]+:)([^)#\s]*)(?:#([^)\s]*))?\)/g)].map(([, path, anchor]) => ({
    page,
    target: path ? join(dirname(page), path) : page,
    anchor,
  })),
);

test('every link in the docs leads to a file, and to a heading of it', () => {
  const broken = links.filter(
    ({ target, anchor }) =>
      !existsSync(join(projectRoot, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

test('the README lists every page of the manual', () => {
  const listed = links.filter(({ page }) => page === 'README.md').map(({ target }) => target);
  expect(pagesIn('docs', false).filter((page) => !listed.includes(page))).toEqual([]);
});
