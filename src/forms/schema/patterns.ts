import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import type { Work } from './work.ts';

const compiled = new LRUCache<string, RE2JS | Error>({ max: 200 });

/** RE2 never backtracks: its time is at most the text's length times the pattern's size. */
export function compilePattern(source: string): RE2JS | Error {
  let pattern = compiled.get(source);
  if (!pattern) {
    try {
      const translated = RE2JS.translateRegExp(source);
      // JSON Schema has no flags, and ignoring case over a wide range takes seconds to compile.
      if (/\(\?[imsU-]+[:)]/.test(translated)) throw new Error('it sets a flag');
      pattern = RE2JS.compile(translated);
    } catch (error) {
      pattern = error as Error;
    }
    compiled.set(source, pattern);
  }
  return pattern;
}

/** In instructions. A Unicode class is one, but has hundreds of ranges. */
export function compilingCost(pattern: RE2JS): number {
  return pattern.programSize() + 100 * (pattern.pattern().split(/\\p/i).length - 1);
}

/**
 * Undefined for a pattern that RE2 cannot run. No form has one, but the schema of a workflow's input may,
 * and the workflow's own schema then has the last word.
 */
export function matches(source: string, text: string, work: Work): boolean | undefined {
  const pattern = compilePattern(source);
  if (pattern instanceof Error) return undefined;
  work.spendOnce(source, 10 * compilingCost(pattern));
  work.spend(5 + (pattern.programSize() * text.length) / 10);
  return pattern.test(text);
}
