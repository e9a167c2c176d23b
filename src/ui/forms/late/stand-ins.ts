import type { Markdown as RealMarkdown } from 'markdown-to-jsx/react';
import type { RE2JS as RealRE2JS } from 're2js';

// In the inbox's own page, this module takes the place of two large libraries: see build/late-libraries.ts.

/** @public */
export let RE2JS: typeof RealRE2JS;

export let Markdown: typeof RealMarkdown;

export function providePatterns(library: typeof RealRE2JS): void {
  RE2JS = library;
}

export function provideMarkdown(library: typeof RealMarkdown): void {
  Markdown = library;
}
