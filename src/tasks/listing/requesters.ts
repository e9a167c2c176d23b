import { LRUCache } from 'lru-cache';
import { foldText } from '../../core/text.ts';
import { withinBudget } from '../../core/user-code.ts';
import type { KnownPerson, People } from '../../people/people.ts';
import type { FindRequesters } from '../../runs/views/search.ts';

// Names are not stored, so a search asks the directory whom its words may name. No start waits for that, and a name
// that has changed is found at once.

const maxWords = 3;
const maxPeoplePerWord = 50;
const budgetMs = 1000;

export function requesterFinder(people: People): FindRequesters {
  // A screen lists and counts with one search, and pages through it.
  const recent = new LRUCache<string, Promise<KnownPerson[]>>({ max: 500, ttl: 10_000 });
  const ask = (tenant: string, text: string): Promise<KnownPerson[]> => {
    const key = `${tenant}\0${text}`;
    const known = recent.get(key);
    if (known) return known;
    const searching = people.search(tenant, text, maxPeoplePerWord);
    const found = withinBudget(budgetMs, searching, 'The directory').catch((err: unknown) => {
      people.fallbacks.warn('names_not_searched', { tenant, err }, "A search left out requesters' names");
      return [];
    });
    recent.set(key, found);
    return found;
  };

  return async (tenant, search = '') => {
    const words = search.split(/\s+/).filter(mayBeName).slice(0, maxWords);
    if (words.length === 0 || !people.hasDirectory) return () => [];
    // Together they find someone whose first and last names are both too common by themselves.
    const texts = new Set([...words, words.join(' ')]);
    const found = (await Promise.all([...texts].map((text) => ask(tenant, text)))).flat();
    const names = new Map(found.map(({ userId, name }) => [userId, ` ${spaced(name ?? '')}`]));
    return (word) => {
      const beginning = ` ${spaced(word)}`;
      if (!mayBeName(word)) return [];
      return [...names].flatMap(([userId, name]) => (name.includes(beginning) ? userId : []));
    };
  };
}

function mayBeName(word: string): boolean {
  return /^\p{L}\D+$/u.test(word);
}

/** A hyphen or an apostrophe begins a new word, as in "Anne-Marie O'Neill". */
function spaced(name: string): string {
  return foldText(name.replace(/[^\p{L}\p{M}]+/gu, ' '));
}
