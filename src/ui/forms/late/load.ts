import { lazy } from 'react';
import type { Form } from '../../../forms/form.ts';
import { Markdown, provideMarkdown } from './stand-ins.ts';

// RJSF words a few of its own errors in Markdown, which no form announces.
provideMarkdown(
  lazy(async () => {
    await import('./markdown.ts');
    return { default: Markdown };
  }),
);

const libraries: { sign: RegExp; load(): Promise<unknown>; loading?: Promise<unknown> }[] = [
  { sign: /"pattern(Properties)?":/, load: () => import('./patterns.ts') },
  { sign: /markdown|RichText/i, load: () => import('./markdown.ts') },
];

/** Loads those that the form may need. Each library has one promise, so that React knows when it has settled. */
export function loadLibrariesOf(form: Form): Promise<unknown>[] {
  const text = JSON.stringify(form);
  return libraries
    .filter(({ sign }) => sign.test(text))
    .map((library) => {
      library.loading ??= library.load();
      return library.loading;
    });
}
