import { type Context, createContext, use, useMemo } from 'react';
import type { Form } from '../../../forms/form.ts';

type LoadLibraries = (form: Form) => Promise<unknown>[];

/** The embedded parts have nothing to load, since their form's script imports the libraries itself. */
export const LibraryLoader: Context<LoadLibraries> = createContext<LoadLibraries>(() => []);

/** Suspends until the libraries that the form needs are there. Call it before anything reads the form. */
export function useLibrariesOf(form: Form): void {
  const load = use(LibraryLoader);
  const libraries = useMemo(() => load(form), [load, form]);
  for (const loading of libraries) use(loading);
}
