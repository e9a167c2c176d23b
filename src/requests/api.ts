import { z } from 'zod';
import type { Caller } from '../core/identity.ts';
import type { Page } from '../core/paging.ts';
import { check } from '../core/validation.ts';
import { changeTopics } from '../database/change-hints.ts';
import { sql } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { checkWrite, type WriteOptions, writeSchema } from '../database/write-options.ts';
import { localeFields } from '../forms/present/viewer.ts';
import { markRequestNotificationsRead } from '../notifications/requests.ts';
import { runKeyOf } from '../runs/run.ts';
import { requireUserId } from '../tasks/rules/access.ts';
import type { LocaleOptions } from '../tasks/task.ts';
import { type DetailsDependencies, getRequest, readOwnRequest } from './details.ts';
import { listRequests, type Requester, type RequestFilter } from './list.ts';
import type { RequestDetails, RequestSummary } from './request.ts';

/** One person's own requests, which are the runs that they started. Anyone else's is reported as not found. */
export interface Requests {
  /** The newest first. */
  list(filter?: RequestFilter): Promise<Page<RequestSummary>>;
  get(runId: string, options?: LocaleOptions): Promise<RequestDetails>;
  /** Marks the request's notifications as read. */
  markViewed(runId: string, options?: WriteOptions): Promise<void>;
}

const localeSchema = z.strictObject(localeFields);

export function createRequests(deps: DetailsDependencies & { wakeups: Wakeups }, caller: Caller): Requests {
  const { database, wakeups } = deps;
  const { tenant } = caller;
  const requester = (): Requester => ({ tenant, userId: requireUserId(caller, 'have requests') });
  const idOf = (runId: string): string => runKeyOf(tenant, runId).runId;
  return {
    list: async (filter = {}) => listRequests(database.reader(), requester(), filter),
    async get(runId, options = {}) {
      const locale = check(localeSchema, options, 'invalid_argument', 'The options object of requests.get');
      return getRequest(
        deps,
        caller,
        await readOwnRequest(database.reader(), requester(), idOf(runId)),
        locale,
      );
    },
    async markViewed(runId, options) {
      const { tx } = checkWrite(database, 'requests.markViewed', writeSchema, options);
      await readOwnRequest(database.reader(tx), requester(), idOf(runId));
      await database.write(tx, async (own) => {
        if (await markRequestNotificationsRead(own, requester(), sql`n.run_id = ${runId}`))
          own.afterCommit(() => wakeups.announce(changeTopics.requester(tenant, requester().userId)));
      });
    },
  };
}
