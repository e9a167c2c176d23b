import { LRUCache } from 'lru-cache';
import { maxExpressionLength, parseTemplate, type Template } from '../expressions/template.ts';
import { expressionRoots } from './document-run.ts';

/** One for all documents, since a parsed template can take 250 times the memory of its text. */
const parsed = new LRUCache<string, Template>({
  maxSize: 16 * 1024 * 1024,
  sizeCalculation(_template, source) {
    const count = countExpressions(source);
    return 200 + 2 * source.length + 700 * count + 80 * Math.min(source.length, count * maxExpressionLength);
  },
  memoMethod: (source) => parseTemplate(source, expressionRoots),
});

export function templateOf(source: string): Template {
  return parsed.memo(source);
}

/** It may count too many, and parses nothing. */
export function countExpressions(source: string): number {
  return source.split('${').length - 1;
}
