import { lazy } from 'react';
import type { Form } from '../../../forms/form.ts';
import { preloadWhenQuiet } from '../../common/feedback/preload.ts';
import { Markdown, provideMarkdown } from './stand-ins.ts';

// RJSF words a few of its own errors in Markdown, which no form announces.
provideMarkdown(
  lazy(async () => {
    await import('./markdown.ts');
    return { default: Markdown };
  }),
);

interface Library {
  /** Found in the JSON of every form that needs it. */
  sign: RegExp;
  load(): Promise<unknown>;
  loading?: Promise<unknown>;
  isLoaded?: boolean;
}

const pickers: Library = {
  sign: /"(file|attachment|data-url|person|ui:lookup)"/,
  load: () => import('./pickers.ts'),
};

const libraries: Library[] = [
  { sign: /"pattern(Properties)?":/, load: () => import('./patterns.ts') },
  { sign: /markdown|RichText/i, load: () => import('./markdown.ts') },
  pickers,
];

async function load(library: Library): Promise<void> {
  await library.load();
  library.isLoaded = true;
}

/** Each library has one promise, so that React knows when it has settled. */
function loadOnce(library: Library): Promise<unknown> {
  library.loading ??= load(library);
  return library.loading;
}

// Not `loadOnce`: if this fails, the form that needs them tries again.
preloadWhenQuiet(() => load(pickers));

/** Loads those that the form may need, and that are not there yet. */
export function loadLibrariesOf(form: Form): Promise<unknown>[] {
  const text = JSON.stringify(form);
  return libraries.filter(({ sign, isLoaded }) => !isLoaded && sign.test(text)).map(loadOnce);
}
