import { isUuid } from '../../core/validation.ts';
import { join, type Sql, sql } from '../../database/sql.ts';
import { casesOf, findRunsByText, trigramsOf } from '../storage/run-texts.ts';
import { ranges, type Scope } from './ranges.ts';
import { amongRuns, inKinds, inRange, type Scan, type Source, startedByAny, withInId } from './scan.ts';

// A shorter word, such as an order's number, would occur in many ids by chance.
const partOfId = /^[\da-f-]{8,}$/i;

// A word with more candidates is common enough for a scan in order.
const maxCandidates = 5000;
const maxSources = 3;

/** The people whom a word of a search may name. */
export type NamedBy = (word: string) => readonly string[];

export type FindRequesters = (tenant: string, search: string | undefined) => Promise<NamedBy>;

/** Whether each word occurs in the title, key, attributes, workflow or id of the run `r`, or names its requester. */
export function hasWords(search: string, namedBy: NamedBy): Sql {
  const found = wordsOf(search).map((word) => {
    const text = sql`concat_ws(' ', r.title collate "C", r.key, r.attribute_text, r.workflow_id)`;
    const inText = sql`${text} ~ ${withSeparators(word)}`;
    const people = namedBy(word);
    const inName = people.length > 0 && sql`r.started_by = any(${people}::text[])`;
    const inId = partOfId.test(word) && sql`strpos(r.run_id::text, ${word.toLowerCase()}) > 0`;
    return sql`(${join([inText, inName, inId], ' or ')})`;
  });
  return join(found, ' and ');
}

/** Where to look for the runs that have the words. `kinds` is from `kindsOf`. */
export async function sourcesOfWords(
  { db }: Scope,
  search: string,
  kinds: Sql,
  namedBy: NamedBy,
): Promise<Source[]> {
  const words = wordsOf(search).filter((word) => trigramsOf(word) !== undefined);
  if (words.length === 0) return [];
  const inWorkflows = await db.query<{ pattern: string }>(sql`
    select distinct pattern from ${kinds} r, unnest(${words.map(inAnyCase)}::text[]) as pattern
     where r.workflow_id ~ pattern`);
  const namesWorkflow = (word: string): boolean =>
    inWorkflows.some(({ pattern }) => pattern === inAnyCase(word));
  const onlyInText = words.filter(
    (word) => !namesWorkflow(word) && !partOfId.test(word) && namedBy(word).length === 0,
  );
  if (onlyInText.length > 0) return [inTexts(onlyInText, () => [])];
  return words
    .toSorted((one, other) => Number(namesWorkflow(one)) - Number(namesWorkflow(other)))
    .slice(0, maxSources)
    .map((word) =>
      inTexts([word], (scan) => [
        ...(namesWorkflow(word) ? [inKinds(scan, kinds, sql`r.workflow_id ~ ${inAnyCase(word)}`)] : []),
        ...(partOfId.test(word) ? [inIds(scan, word.toLowerCase())] : []),
        ...(namedBy(word).length > 0 ? [startedByAny(scan, namedBy(word))] : []),
      ]),
    );
}

/** The runs that have the words in their titles, keys or attributes, and those that have them `elsewhere`. */
function inTexts(words: readonly string[], elsewhere: (scan: Scan) => Sql[]): Source {
  const trigrams = words.flatMap((word) => trigramsOf(word) ?? []);
  let candidates: string[] | undefined;
  return async (scan) => {
    candidates ??= await findRunsByText(scan.db, scan.tenant, trigrams, maxCandidates + 1);
    if (candidates.length > maxCandidates) return undefined;
    return [amongRuns(scan, candidates), inRange(scan, ranges.withoutText), ...elsewhere(scan)];
  };
}

function inIds(scan: Scan, part: string): Sql {
  return isUuid(part) ? amongRuns(scan, [part]) : withInId(scan, part);
}

function wordsOf(search: string): string[] {
  return search.split(/\s+/);
}

/** Lets "1250" find "1,250", and "125000" the Indian "1,25,000". */
function withSeparators(word: string): string {
  const parts = word.split(/(\d{4,})/);
  const grouped = (digits: string, following = ''): string => {
    // A sign that was typed as the decimal point does not separate thousands too.
    const signs = [...",.' "].filter((sign) => !following.startsWith(sign)).join('');
    return digits.replace(/\B(?=(?:\d{3})+$|(?:\d{2})+\d{3}$)/g, `(?:[${signs}]|’|\u00a0|\u202f)?`);
  };
  return parts.map((part, at) => (at % 2 === 1 ? grouped(part, parts[at + 1]) : inAnyCase(part))).join('');
}

/** Spells the cases out, because what `ilike` makes of letters beyond ASCII depends on the database's locale. */
function inAnyCase(word: string): string {
  return Array.from(word, (letter) => {
    if (/[ -/:-@[-`{-~]/.test(letter)) return `\\${letter}`;
    const cases = casesOf(letter);
    return cases.length > 1 ? `(?:${cases.join('|')})` : letter;
  }).join('');
}
