import { mapValues } from '../../core/collections.ts';
import type { Encoded } from '../../database/codec.ts';
import type { Vault } from '../../database/encryption/vault.ts';
import { type Columns, type Queryable, raw, rowsOf, type Sql, sql } from '../../database/sql.ts';
import { memoize } from '../../forms/json.ts';
import { addedLookupKeys } from '../listing/search.ts';
import type { TaskChange } from '../rules/change.ts';
import type { TaskState } from '../rules/state.ts';
import { answerColumns, changingColumns, fixedColumns, isClaimOrVote } from './columns.ts';

// The writes of the table workflow_tasks `t`. They have many columns, so their texts are put together only once.

/** One task's changes, merged. */
export type Write = Pick<TaskChange, 'task' | 'entries' | 'notifications' | 'response' | 'origin' | 'stored'>;

export const keyColumns: Columns<{ task: TaskState }> = {
  tenant: ['text', ({ task }) => task.tenant],
  task_id: ['uuid', ({ task }) => task.taskId],
};

const guardColumns: Columns<Write> = {
  ...keyColumns,
  revision: ['int', ({ task }) => task.revision],
  entries: ['int', ({ entries }) => entries.length],
};

const insertOf = memoize((vault: Vault) => {
  const columns: Columns<Write> = {
    ...guardColumns,
    ...ofTask({ ...fixedColumns, ...changingColumns }),
    revision: ['int', () => 1],
    context_data: ['encrypted', ({ origin }) => vault.encrypt(origin?.contextData as Encoded)],
    request_limits: ['text', ({ origin }) => origin?.requestLimits && JSON.stringify(origin.requestLimits)],
    decide_by_link: ['boolean', ({ origin }) => origin?.decideByLink ?? false],
    task_definition_type: ['text', ({ origin }) => (origin?.tenantDefinitionId ? 'tenant' : 'system')],
    tenant_task_definition_id: ['uuid', ({ origin }) => origin?.tenantDefinitionId],
    system_task_definition_task_type: [
      'text',
      ({ origin, task }) => (origin?.tenantDefinitionId ? null : task.taskType),
    ],
  };
  return { columns, names: listOf(columns, (name) => name), values: listOf(columns, (_, value) => value) };
});

export function insertTasks(tx: Queryable, writes: readonly Write[]): Sql {
  const { columns, names, values } = insertOf(tx.vault);
  return sql`insert into batonflow.workflow_tasks as t (${names})
             select ${values} from ${rowsOf('n', writes, columns)}`;
}

interface Update {
  columns: Columns<Write>;
  assignments: Sql;
  values: Sql;
}

/** Two sets of columns are enough, and each has its own prepared plan. */
const updatesOf = memoize((vault: Vault) => {
  const updateOf = (written: Columns<Write>, appended?: string): Update => {
    const changed: Columns<Write> = {
      ...written,
      response_data: ['encrypted', ({ response }) => response && vault.encrypt(response)],
    };
    const columns = { ...guardColumns, ...changed };
    return {
      columns,
      assignments: listOf(
        changed,
        (name) => `${name} = ${name === appended ? `t.${name} || ` : ''}n.${name}`,
      ),
      values: listOf(columns, (name, value) => `${value} as ${name}`),
    };
  };
  const addedKeys = ({ task, stored }: Write): string[] => addedLookupKeys(task, stored as TaskState);
  return {
    claimOrVote: updateOf({ ...ofTask(answerColumns), lookup_keys: ['text[]', addedKeys] }, 'lookup_keys'),
    any: updateOf(ofTask(changingColumns)),
  };
});

/** Leaves out a task that has changed since it was read. */
export function updateTasks(tx: Queryable, writes: readonly Write[]): Sql {
  const kind = writes.every(({ task, stored }) => isClaimOrVote(task, stored)) ? 'claimOrVote' : 'any';
  const { columns, assignments, values } = updatesOf(tx.vault)[kind];
  // Citus allows no cast to an array among the assignments, so the offset keeps the casts in the subquery.
  return sql`update batonflow.workflow_tasks t
                set ${assignments}, revision = t.revision + 1, entries = t.entries + n.entries
               from (select ${values} from ${rowsOf('n', writes, columns)} offset 0) n
              where ${isUnchanged(tx, writes)}`;
}

/** The same for notes, which change only the number of history entries. */
export function countEntries(tx: Queryable, notes: readonly Write[]): Sql {
  return sql`update batonflow.workflow_tasks t set entries = t.entries + n.entries
               from ${rowsOf('n', notes, guardColumns)}
              where ${isUnchanged(tx, notes)}`;
}

function isUnchanged(tx: Queryable, writes: readonly Write[]): Sql {
  const tasks = writes.map(({ task }) => task);
  return sql`t.tenant = n.tenant and t.task_id = n.task_id and t.revision = n.revision ${tx.onShard('t', tasks)}`;
}

function ofTask(columns: Columns<TaskState>): Columns<Write> {
  return mapValues(columns, ([type, read]) => [type, ({ task }: Write) => read(task)] as never);
}

/** A list with an item for each column, made from its name and its value in the rows `n`. */
function listOf(columns: Columns<Write>, item: (name: string, value: string) => string): Sql {
  const items = Object.entries(columns).map(([name, [type]]) =>
    item(name, `n.${name}::${type === 'encrypted' ? 'text' : type}`),
  );
  return raw(items.join(', '));
}
