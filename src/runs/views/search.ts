import { MAX as highestUuid, NIL as lowestUuid } from 'uuid';
import { isUuid } from '../../core/validation.ts';
import { join, type Sql, sql } from '../../database/sql.ts';
import { casesOf, findRunsByText, trigramsOf } from '../storage/run-texts.ts';
import { newestIn, ranges, runsOf, type Scope } from './ranges.ts';
import { amongRuns, inKinds, inRange, type Scan, type Source, startedByAny, withInId } from './scan.ts';
import { workflowTitleIn } from './workflow-title.ts';

// A shorter word, such as an order's number, would occur in many ids by chance.
const partOfId = /^[\da-f-]{8,}$/i;

// A word with more candidates is common enough for a scan in order.
const maxCandidates = 5000;
const maxSources = 3;

/** The people whom a word of a search may name. */
export type NamedBy = (word: string) => readonly string[];

export type FindRequesters = (tenant: string, search: string | undefined) => Promise<NamedBy>;

/** What the words of a search may stand for, apart from a run's own text. */
export interface Meanings {
  namedBy: NamedBy;
  /** The versions with the word in their workflow's id or their title, each as `versionKey` has it. */
  versionsOf(word: string): readonly string[];
}

const noMeanings: Meanings = { namedBy: () => [], versionsOf: () => [] };
const versionKey = sql`concat_ws(' ', r.source, r.version, r.workflow_id)`;

/**
 * Finds the workflows and the requesters that the words name. So a start stores neither, and a search reads a title
 * once for each version, not for each run. `kinds` is from `kindsOf`.
 */
export async function lookUpWords(
  scope: Scope,
  search: string | undefined,
  kinds: Sql,
  namedBy: NamedBy,
): Promise<Meanings> {
  if (search === undefined) return noMeanings;
  const { db, tenant } = scope;
  const words = [...new Set(wordsOf(search))];
  const versions = await db.query<{ pattern: string; key: string }>(sql`
    select pattern, r.key
      from (select ${versionKey} as key, concat_ws(' ', r.workflow_id, (${workflowTitleIn(sql`${tenant}`)}) collate "C") as name
              from (select distinct source, version, workflow_id from ${kinds} r) r offset 0) r,
           unnest(${words.map(inAnyCase)}::text[]) as pattern
     where r.name ~ pattern`);
  const asIds = (word: string): string[] => [word, word.toLowerCase()];
  const anyRun = newestIn(
    scope,
    { equal: [sql`r.started_by`, sql`person.id`] },
    { columns: sql`r.run_id`, length: sql`1` },
  );
  const starters = await db.query<{ id: string }>(sql`
    select person.id from unnest(${[...new Set(words.flatMap(asIds))]}::text[]) as person(id), lateral (${anyRun}) r`);
  return {
    namedBy: (word) => [
      ...new Set([...namedBy(word), ...asIds(word).filter((each) => starters.some(({ id }) => id === each))]),
    ],
    versionsOf(word) {
      const own = inAnyCase(word);
      return versions.flatMap(({ pattern, key }) => (pattern === own ? key : []));
    },
  };
}

/** Whether each word occurs in the title, key, attributes, workflow or id of the run `r`, or names its requester. */
export function hasWords(search: string, { namedBy, versionsOf }: Meanings = noMeanings): Sql {
  const found = wordsOf(search).map((word) => {
    const text = sql`concat_ws(' ', r.title collate "C", r.key, r.attribute_text, r.workflow_id)`;
    const inText = sql`${text} ~ ${withSeparators(word)}`;
    const [people, versions] = [namedBy(word), versionsOf(word)];
    const inName = people.length > 0 && sql`r.started_by = any(${people}::text[])`;
    const inWorkflow = versions.length > 0 && isAnyOf(versions);
    const inId = partOfId.test(word) && sql`strpos(r.run_id::text, ${word.toLowerCase()}) > 0`;
    return sql`(${join([inText, inName, inWorkflow, inId], ' or ')})`;
  });
  return join(found, ' and ');
}

function isAnyOf(versions: readonly string[]): Sql {
  return sql`${versionKey} = any(${versions}::text[])`;
}

/** Where to look for the runs that have the words. */
export function sourcesOfWords(search: string, kinds: Sql, { namedBy, versionsOf }: Meanings): Source[] {
  const words = wordsOf(search).filter((word) => trigramsOf(word) !== undefined);
  const namesWorkflow = (word: string): boolean => versionsOf(word).length > 0;
  const onlyInText = words.filter(
    (word) => !namesWorkflow(word) && !partOfId.test(word) && namedBy(word).length === 0,
  );
  if (onlyInText.length > 0) return [inTexts(onlyInText, () => [])];
  return words
    .toSorted((one, other) => Number(namesWorkflow(one)) - Number(namesWorkflow(other)))
    .slice(0, maxSources)
    .map((word) =>
      inTexts([word], async (scan) => [
        ...(namesWorkflow(word) ? [inKinds(scan, kinds, isAnyOf(versionsOf(word)))] : []),
        ...(partOfId.test(word) ? [await inIds(scan, word.toLowerCase())] : []),
        ...(namedBy(word).length > 0 ? [startedByAny(scan, namedBy(word))] : []),
      ]),
    );
}

/** The runs that have the words in their titles, keys or attributes, and those that have them `elsewhere`. */
function inTexts(words: readonly string[], elsewhere: (scan: Scan) => Sql[] | Promise<Sql[]>): Source {
  const trigrams = words.flatMap((word) => trigramsOf(word) ?? []);
  let candidates: string[] | undefined;
  return async (scan) => {
    candidates ??= await findRunsByText(scan.db, scan.tenant, trigrams, maxCandidates + 1);
    if (candidates.length > maxCandidates) return undefined;
    return [amongRuns(scan, candidates), inRange(scan, ranges.withoutText), ...(await elsewhere(scan))];
  };
}

/** The primary key finds the beginning of an id. Any other part takes a scan. */
async function inIds(scan: Scan, part: string): Promise<Sql> {
  const [lowest, highest] = [lowestUuid, highestUuid].map((id) => part + id.slice(part.length));
  // Only the first group has eight digits and then a hyphen.
  if (part[8] !== '-' || !isUuid(lowest)) return withInId(scan, part);
  if (lowest === highest) return amongRuns(scan, [lowest]);
  const found = await scan.db.query<{ runId: string }>(sql`
    select r.run_id as "runId" from ${runsOf(scan)} and r.run_id between ${lowest}::uuid and ${highest}::uuid
     order by r.run_id limit ${maxCandidates + 1}`);
  if (found.length > maxCandidates) return withInId(scan, part);
  return amongRuns(
    scan,
    found.map(({ runId }) => runId),
  );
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
