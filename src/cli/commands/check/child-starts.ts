import { BatonflowError } from '../../../core/errors.ts';
import { maxPageBytes } from '../../../core/paging.ts';
import { decode, type Encoded } from '../../../database/codec.ts';
import { orUndecryptable, type Vault } from '../../../database/encryption/vault.ts';
import { type Queryable, sql } from '../../../database/sql.ts';
import { attempt } from '../../../forms/json.ts';
import { type ChildMessages, childService } from '../../../runs/children.ts';
import type { ChildStart } from './source.ts';

// A child is no run until its start is delivered. Only then is its version chosen, and its input validated.

export type StartMessage = ChildMessages['start'];

const maxPageStarts = 200;

/** A page holds one tenant's starts. */
export async function childStartsAfter(db: Queryable, after: ChildStart | undefined): Promise<ChildStart[]> {
  const isLater = sql`target = ${`${childService}.start`}
    and (tenant, entry_id) > (${after?.tenant ?? ''}, ${after ? `${after.childRunId}/start` : ''})`;
  const [first] = await db.query<{ tenant: string }>(
    sql`select tenant from batonflow.outbox where ${isLater} order by tenant, entry_id limit 1`,
  );
  if (!first) return [];
  const { tenant } = first;
  const starts = await db.query<Omit<ChildStart, 'documents'>>(sql`
    select o.tenant, left(o.entry_id, 36) as "childRunId", o.payload as message,
           exists (select from batonflow.children c
                    where c.tenant = ${tenant} and c.parent_run_id = o.run_id
                      and c.run_id = left(o.entry_id, 36)::uuid) as "isAwaited"
      from (select tenant, entry_id, run_id, payload,
                   sum(octet_length(payload)) over (order by entry_id) - octet_length(payload) as bytes_before
              from batonflow.outbox
             where tenant = ${tenant} and ${isLater}
             order by entry_id
             limit ${maxPageStarts}) o
     where o.bytes_before < ${maxPageBytes}
     order by o.entry_id`);
  const documents = await db.query<ChildStart['documents'][number]>(sql`
    select distinct on (workflow_id, source) workflow_id as workflow, source, to_json(requires) as requires
      from (select workflow_id, version, requires, 'tenant' as source from batonflow.workflow_documents
             where tenant = ${tenant} and retired_at is null
            union all
            select workflow_id, version, requires, 'system' from batonflow.system_workflow_documents
             where retired_at is null) live
     order by workflow_id, source, version desc`);
  return starts.map((start) => {
    // An export has no keys, and so cannot tell which of them an encrypted start names.
    const message = readMessage(db.vault, start);
    const mayBeNamed = (id: string): boolean => typeof message === 'string' || id === message.workflow;
    return { ...start, documents: documents.filter(({ workflow }) => mayBeNamed(workflow)) };
  });
}

/** Returns the message, or a text that says why it cannot be read. */
export function readMessage(vault: Vault, { message }: Pick<ChildStart, 'message'>): StartMessage | string {
  const text = orUndecryptable(() => vault.decrypt<Encoded>(message));
  if (text instanceof BatonflowError) return text.message;
  const read = attempt(() => decode<StartMessage>(text));
  return typeof read?.workflow === 'string' ? read : 'Its entry in the outbox is damaged.';
}
