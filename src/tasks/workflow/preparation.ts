import type { Calendars } from '../../calendars/calendars.ts';
import type { Queryable } from '../../database/types.ts';
import type { Change } from '../change.ts';
import type { TaskDefinitions, Temporary } from '../definitions/definitions.ts';

/** What a workflow's action on tasks may read while its transition is being worked out. */
export interface Surroundings {
  db: Queryable;
  definitions: TaskDefinitions;
  calendars: Calendars;
  /** The changes that the same transition has made so far, which the database has yet to see. */
  earlier: readonly Change[];
}

export interface Preparation {
  result: unknown;
  change?: Change;
  temporary?: Temporary;
}
