import type { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import { nowPlus } from '../database/clock.ts';
import { type Queryable, type Sql, sql } from '../database/sql.ts';
import type { QueuedWork } from '../database/tenant-queue.ts';
import { channelTarget, toEntry } from '../notifications/channels/batches.ts';
import type { ChannelDependencies } from '../notifications/channels/collect.ts';
import type { StuckWork } from '../notifications/channels/digest.ts';
import { type ChannelSettings, outsideChannels } from '../notifications/channels/options.ts';
import type { Entry } from '../outbox/entry.ts';
import { insertEntries } from '../outbox/write-entries.ts';
import type { KnownPerson, People } from '../people/people.ts';
import { isOpenTask } from '../tasks/rules/access-sql.ts';
import { assignmentSchema } from '../tasks/schemas.ts';
import type { Assignment } from '../tasks/task.ts';

// One mail tells a tenant's administrators of all that is stuck. It holds only numbers, so it needs no access check.

export const administratorsSchema: z.ZodType<Assignment, unknown> = assignmentSchema.refine(
  ({ roles, users }) => roles.length + users.length > 0,
  'must name a role or a user',
);

/** Work counts once it has been stuck this long, which gathers a burst and outlasts any commit that is under way. */
const settleMs = 60_000;
const minGapMs = 15 * 60_000;
const maxRecipients = 50;

interface Notice {
  entries: Entry[];
  /** As it was read. */
  toldUntil: number | null;
  until: number;
}

const needsAttention = sql`t.attention is not null and ${isOpenTask}`;
const isDeadLetter = sql`dead_at is not null and kind <> 'call'`;

/** Undefined if there is no one to tell, or no way to tell them. */
export function tellingAdministrators(
  deps: ChannelDependencies & { logger: Logger },
  administrators: Assignment | undefined,
  settings: ChannelSettings | undefined,
): QueuedWork<Notice> | undefined {
  const { database, people, wakeups, logger } = deps;
  if (!administrators) return undefined;
  if (!people.hasDirectory)
    throw new BatonflowError(
      'invalid_configuration',
      'The option administrators needs the option directory.',
    );
  if (!settings?.email) {
    logger.warn({}, 'Administrators are not mailed about stuck work, since notifications.email is not set');
    return undefined;
  }
  return {
    name: 'telling administrators',
    pageSize: 1,
    maxUnderWay: 1,
    async findTenants() {
      const rows = await database.search<{ tenant: string }>(sql`
        select tenant from batonflow.workflow_tasks t where ${needsAttention}
        union select tenant from batonflow.runs where status = 'stalled'
        union select tenant from batonflow.outbox where ${isDeadLetter}`);
      return rows.map(({ tenant }) => tenant);
    },
    async read(tenant, except) {
      const news = except.length > 0 ? undefined : await readNews(database, tenant);
      if (!news) return [];
      const { stuck, ...times } = news;
      const prepare = async (): Promise<Notice> => {
        const recipients = await recipientsOf(people, tenant, administrators);
        if (recipients.length === 0)
          logger.warn({ tenant, ...stuck }, 'Work is stuck, and no administrator has a mail address');
        const entries = recipients.map(({ userId, email = '', locale, timeZone }) =>
          toEntry(tenant, 'email', {
            userId,
            to: email.trim(),
            locale,
            timeZone,
            count: 0,
            tasks: [],
            stuck,
          }),
        );
        return { ...times, entries };
      };
      return [{ key: tenant, prepare }];
    },
    commit: (tenant, [notice]) =>
      database.batchTransaction(async (tx) => {
        const { entries, toldUntil, until } = notice as Notice;
        // Of several workers, only the first finds the row as it was.
        const won = await tx.query(sql`
          insert into batonflow.administrator_notices as n (tenant, told_until) values (${tenant}, ${instant(until)})
              on conflict (tenant) do update set told_until = excluded.told_until
           where n.told_until = ${instant(toldUntil ?? 0)} returning 1`);
        if (won.length === 0 || entries.length === 0) return [];
        await tx.query(insertEntries(tx.vault, entries, 0));
        tx.afterCommit(() => wakeups.announce('outbox-ready'));
        return [];
      }),
  };
}

/** Undefined unless something has got stuck since the last mail, and that mail is old enough. */
async function readNews(
  db: Queryable,
  tenant: string,
): Promise<(Omit<Notice, 'entries'> & { stuck: StuckWork }) | undefined> {
  const [times] = await db.query<Omit<Notice, 'entries'>>(sql`
    select (select told_until from batonflow.administrator_notices where tenant = ${tenant}) as "toldUntil",
           ${nowPlus(-settleMs)} as until`);
  const { toldUntil, until } = times as Omit<Notice, 'entries'>;
  if (toldUntil !== null && until < toldUntil + minGapMs) return undefined;
  // A mail that cannot be delivered must not lead to another.
  const ownTargets = outsideChannels.map(channelTarget);
  const rows = await db.query<{ kind: keyof StuckWork; count: number; isNew: boolean | null }>(sql`
    select kind, count(*), bool_or(since > ${instant(toldUntil ?? 0)} and since <= ${instant(until)}) as "isNew"
      from (select 'tasks' as kind, to_timestamp((t.attention::json ->> 'since')::float8 / 1000) as since
              from batonflow.workflow_tasks t where t.tenant = ${tenant} and ${needsAttention}
            union all
            select 'runs', updated_at from batonflow.runs where tenant = ${tenant} and status = 'stalled'
            union all
            select 'deadLetters', case when target <> all(${ownTargets}::text[]) then dead_at end
              from batonflow.outbox where tenant = ${tenant} and ${isDeadLetter}) stuck
     group by kind`);
  if (!rows.some(({ isNew }) => isNew)) return undefined;
  const stuck: StuckWork = { tasks: 0, runs: 0, deadLetters: 0 };
  for (const { kind, count } of rows) stuck[kind] = count;
  return { toldUntil, until, stuck };
}

async function recipientsOf(
  people: People,
  tenant: string,
  { roles, users }: Assignment,
): Promise<KnownPerson[]> {
  const found: (KnownPerson | undefined)[] = [];
  for (const userId of users) found.push(await people.find(tenant, userId));
  for (const role of roles) found.push(...(await people.holdersOf(tenant, role)).slice(0, maxRecipients));
  const withMail = found.filter((person): person is KnownPerson => !!person?.email?.trim());
  return [...new Map(withMail.map((person) => [person.userId, person])).values()].slice(0, maxRecipients);
}

function instant(epochMs: number): Sql {
  return sql`${new Date(epochMs).toISOString()}::timestamptz`;
}
