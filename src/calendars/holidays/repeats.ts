import ICAL from 'ical.js';
import type { Steps } from '../../core/async.ts';
import { invalidFile } from './holiday-file.ts';

// ical.js searches for a rule's next date in loops that some rules never leave, such as each 30 February. So each turn
// of those loops is counted, and the search is stopped from inside.

const maxTurnsPerRule = 10_000;
const maxTurnsPerFile = 200_000;
const turnsPerYear = 20;
const maxRuleLength = 300;
const maxInterval = 100;

class SearchEnded extends Error {}

export interface Repeats {
  dates: string[];
  /** Whether the rule goes on after `lastDate`. */
  isCut: boolean;
}

/** The dates of a jCal rule from `start` to `lastDate`, which stands for its UNTIL. Undefined if it cannot be followed. */
export function* followRule(
  rule: Record<string, unknown>,
  { start, lastDate, budget }: { start: string; lastDate: string; budget: { turns: number } },
): Steps<Repeats | undefined> {
  const { until: _until, ...parts } = rule;
  const isPlain =
    ['YEARLY', 'MONTHLY', 'WEEKLY', 'DAILY'].includes(String(parts.freq)) &&
    // Other parts are for times of day or for other calendars, or ical.js gets them wrong.
    Object.keys(parts).every((part) =>
      /^(freq|count|interval|wkst|by(day|month|monthday|yearday|setpos))$/.test(part),
    ) &&
    Number(parts.interval ?? 1) <= maxInterval &&
    JSON.stringify(parts).length <= maxRuleLength;
  if (!isPlain) return undefined;
  // In other years ical.js makes 1 March of 29 February, which the standard leaves out.
  const isSameDay = parts.freq === 'YEARLY' && !['byday', 'byyearday'].some((part) => part in parts);
  const monthDays = [parts.bymonthday ?? Number(start.slice(8))].flat().map(Number);
  const fits = (day: number): boolean =>
    !isSameDay || monthDays.some((wanted) => wanted < 0 || wanted === day);

  const lastYear = Number(lastDate.slice(0, 4));
  let turns = 0;
  const turn = (year: number, cost: number): void => {
    turns += cost;
    if (year > lastYear || turns > maxTurnsPerRule) throw new SearchEnded();
  };
  class CountedIterator extends ICAL.RecurIterator {
    override check_contracting_rules(): boolean {
      turn(this.last.year, 1);
      return super.check_contracting_rules();
    }
    override increment_month(): void {
      turn(this.last.year, 1);
      super.increment_month();
    }
    override expand_year_days(year: number): number {
      turn(year, turnsPerYear);
      return super.expand_year_days(year);
    }
  }

  const dates: string[] = [];
  let result: Repeats | undefined = { dates, isCut: false };
  try {
    const iterator = new CountedIterator({
      rule: ICAL.Recur.fromData(parts),
      dtstart: ICAL.Time.fromDateString(start),
    });
    for (let next = iterator.next(); next && !result.isCut; next = iterator.next()) {
      if (next.toString() > lastDate) result.isCut = true;
      else if (fits(next.day)) dates.push(next.toString());
      yield;
    }
  } catch (error) {
    result = error instanceof SearchEnded && turns <= maxTurnsPerRule ? { dates, isCut: true } : undefined;
  }
  budget.turns += turns + turnsPerYear;
  if (budget.turns > maxTurnsPerFile)
    throw invalidFile('The file has too many repeating events. Use one that has only holidays.');
  return result;
}
