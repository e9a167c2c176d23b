import { ungroupedNumbersIn } from '../../core/text.ts';
import { routeToShard } from '../../database/same-tenant.ts';
import { inRuns, nothing, type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import { type NewRun, runKeyFields } from '../run.ts';
import { attributeTextOf } from './run-attributes.ts';

// The index of runs' titles, keys and attributes. It is written with the input, and only narrows down where a search looks.

type Named = Pick<NewRun, 'tenant' | 'runId' | 'title' | 'key' | 'attributes'>;

/** Indexes the starts, or those of them that are in the table `runs`. False if none has any text. */
export function insertRunTexts(starts: readonly Named[], runs?: Sql): Sql | false {
  const named = starts.filter(({ title, key, attributes }) => (title ?? key ?? attributes) !== undefined);
  if (named.length === 0) return false;
  return sql`
    insert into batonflow.run_texts (tenant, run_id, text)
    select t.* from ${rowsOf<Named>('t', named, { ...runKeyFields, text: ['text', textOf] })}
     ${runs ? sql`where ${inRuns('t', runs)}` : nothing}`;
}

function textOf({ title = '', key = '', attributes }: Named): string {
  const text = `${title} ${key} ${attributeTextOf(attributes) ?? ''}`.trim();
  return [text, ...ungroupedNumbersIn(text)].join(' ');
}

/** The ways to write a letter in any case. Some are longer than the letter, as "SS" is for "ß". */
export function casesOf(letter: string): string[] {
  const upper = letter.toUpperCase();
  return [...new Set([letter, letter.toLowerCase(), upper, upper.toLowerCase()])];
}

/** A condition for `findRunsByText` that each text with this word meets. Undefined if the word is too short for one. */
export function trigramsOf(word: string): string | undefined {
  const letters = Array.from(word, (letter) => [...new Set(casesOf(letter).map(lowerAscii))]);
  const ofLength = (length: number): string[][] =>
    letters
      .map((_, place) => letters.slice(place, place + length))
      .filter((part) => part.length === length && part.flat().every((form) => [...form].length === 1))
      .map((part) =>
        part.reduce((heads, forms) => heads.flatMap((head) => forms.map((form) => head + form))),
      );
  const trigrams = ofLength(3).map((forms) => forms.map(quote));
  const wanted =
    trigrams.length > 0 ? trigrams : ofLength(2).map((forms) => forms.map((form) => `${quote(form)}:*`));
  return wanted.map((forms) => `(${forms.join(' | ')})`).join(' & ') || undefined;
}

/** Up to `limit` runs whose texts meet all of these results of `trigramsOf`, in no order. */
export async function findRunsByText(
  db: Queryable,
  tenant: string,
  trigrams: readonly string[],
  limit: number,
): Promise<string[]> {
  // A condition on the column `tenant` would let the planner read all of the tenant's texts by the primary key.
  const wanted = [quote(` ${tenant}`), ...trigrams].join(' & ');
  const rows = await db.query<{ run_id: string }>(sql`
    select t.run_id from batonflow.run_texts t
     where batonflow.trigrams(t.tenant, t.text) @@ (select ${wanted}::tsquery) ${routeToShard(db, 't', [{ tenant }])}
     limit (select ${limit}::bigint)`);
  return rows.map((row) => row.run_id);
}

function lowerAscii(text: string): string {
  return text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

function quote(lexeme: string): string {
  return `'${lexeme.replace(/['\\]/g, '\\$&')}'`;
}
