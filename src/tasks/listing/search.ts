import { foldText, truncateText, ungroupedNumbersIn } from '../../core/text.ts';
import type { TaskState } from '../rules/state.ts';

// A search matches from the beginning of a word or a number. Any other character is a word by itself.

export const maxSearchLength = 200;

/** Scripts that put no space between words, or join particles to them. */
const unspaced = 'Han Hiragana Katakana Hangul Thai Lao Khmer Myanmar Tibetan Arabic Hebrew'
  .split(' ')
  .map((script) => `\\p{Script=${script}}`)
  .join('');
const isUnspaced = new RegExp(`^[${unspaced}]`, 'u');
const word = new RegExp(`[0-9]+|(?:(?![${unspaced}])[\\p{L}\\p{M}])+|\\S`, 'gu');

/** Indexing every length would triple the cost of a write, and hardly narrow a search further. */
const stemLengths = [3, 6, 9, 12];

export function wordsOf(text: string): string[] {
  return foldText(text).match(word) ?? [];
}

export function wordsOfTask({ typeName, title, description, runText }: TaskState): string[] {
  const text = `${typeName} ${title} ${description ?? ''} ${runText ?? ''}`;
  return wordsOf([text, ...ungroupedNumbersIn(text)].join(' '));
}

/** What is typed without a space, such as "INV-10", is a phrase: its words must follow each other. */
export function phrasesOf(search = ''): string[][] {
  return foldText(truncateText(search, maxSearchLength))
    .split(' ')
    .map((typed) => typed.match(word) ?? [])
    .filter((words) => words.length > 0);
}

/** The words as `search_text` stores them, with a space before each. */
export function toSearchText(words: readonly string[]): string {
  return ` ${words.join(' ')}`;
}

export function patternOf(phrase: readonly string[]): string {
  return `%${toSearchText(phrase).replace(/[\\%_]/g, '\\$&')}%`;
}

/** The prefixes by which a word is indexed, the longest last. They include those of every prefix of the word. */
export function stemsOf(text: string): string[] {
  if (text.length <= 2) return isUnspaced.test(text) ? [text] : [];
  return stemLengths.filter((length) => length <= text.length).map((length) => text.slice(0, length));
}

// One inverted index finds tasks by their people, roles and words. Its keys only narrow down where to look: the
// conditions decide, so an extra key does no harm, while a missing one would hide a task.

export type Term = readonly [
  kind: 'person' | 'role' | 'voter' | 'requester' | 'attention' | 'stem',
  value: string,
];

export function termsOf(kind: Term[0], values: readonly (string | null | undefined)[]): Term[] {
  return values.filter((value) => typeof value === 'string').map((value) => [kind, value]);
}

export function lookupKeysOfTask(task: TaskState): string[] {
  const { assignment, delegations, watchers, claimedBy, claimedFor } = task;
  const delegates = delegations.map(({ to }) => to);
  return lookupKeysOf(task.tenant, [
    ...termsOf('person', [...assignment.users, ...delegates, ...watchers, claimedBy, claimedFor]),
    ...termsOf('role', assignment.roles),
    ...termsOf('person', [...task.handedOnBy, ...delegations.map(({ from }) => from)]),
    ...termsOf('attention', task.attention ? [''] : []),
    ...termsOf('voter', task.voters),
    ...termsOf('requester', [task.createdBy]),
    ...termsOf('stem', wordsOfTask(task).flatMap(stemsOf)),
  ]);
}

/** The keys that a claim or a vote adds to those of `stored`, which saves taking its texts apart again. */
export function addedLookupKeys(task: TaskState, stored: TaskState): string[] {
  return lookupKeysOf(task.tenant, [
    ...termsOf('person', stored.claimedBy === null ? [task.claimedBy, task.claimedFor] : []),
    ...termsOf('voter', task.voters.slice(stored.voters.length)),
  ]);
}

/** Hashed, so that each key holds its tenant and is still short. They are stored: a change needs a migration. */
export function lookupKeysOf(tenant: string, terms: readonly Term[]): string[] {
  const ofTenant = fnv1a(0x811c9dc5, tenant);
  return [...new Set(terms.map(([kind, value]) => fnv1a(fnv1a(ofTenant, kind), value).toString(36)))];
}

function fnv1a(seed: number, text: string): number {
  let hash = seed;
  for (let index = 0; index < text.length; index++)
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash >>> 0;
}
