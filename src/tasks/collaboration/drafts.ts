import { BatonflowError, formatPath } from '../../core/errors.ts';
import { toJson } from '../../database/codec.ts';
import { sql } from '../../database/sql.ts';
import type { Queryable, Transaction } from '../../database/types.ts';
import { decisionOf } from '../../forms/decision.ts';
import { isObject } from '../../forms/json.ts';
import { presentForm } from '../../forms/present.ts';
import { redactAnswer } from '../../forms/redact.ts';
import type { Standing } from '../../people/people.ts';
import type { TasksParts } from '../parts.ts';
import { contextColumn, contextOf, readTaskFor, type WithContext } from '../read.ts';
import type { TaskState } from '../state.ts';
import { writeNote } from '../write.ts';
import { dataOf, type Leaf, leavesOf, merge, redactLeaves } from './draft-fields.ts';
import {
  type DraftPart,
  everyone,
  readDraft,
  type StoredDraft,
  sealPart,
  writePart,
  writePresence,
} from './draft-store.ts';
import { editable } from './editable.ts';
import { holdTask } from './hold.ts';
import { hasEntry } from './viewed.ts';

export interface DraftField {
  path: string[];
  /** Who set it last, and when. */
  userId: string;
  at: Date;
  /** A cleared field is missing from `data`, and should not fall back to its default. */
  cleared: boolean;
}

/** An unfinished answer, as the caller may see it. */
export interface Draft {
  /** 0 at first, and higher after each save that changes something. */
  version: number;
  /** False on a task with a quorum, where each voter has a draft of their own. */
  shared: boolean;
  data: Record<string, unknown>;
  fields: DraftField[];
  /** Who has called `saveDraft` in the last half minute. */
  present: string[];
}

export interface SavedDraft extends Draft {
  /** The fields that were not taken, because the caller's form does not have them or they are read-only. */
  ignored: string[];
}

type Redact = <Item extends Leaf>(leaves: readonly Item[]) => Item[];

export async function getDraft(
  parts: TasksParts,
  db: Queryable,
  caller: Standing,
  taskId: string,
): Promise<Draft> {
  const task = await readTaskFor<WithContext>(db, caller, taskId, 'complete', contextColumn);
  const redact = await redactorOf(parts, db, caller, task);
  return toDraft(task, await readDraft(db, task, caller.actor.userId as string), redact);
}

export function readEdits(changes: unknown): Leaf[] {
  const data = toJson(changes, 'The draft');
  if (isObject(data)) return leavesOf(data);
  throw new BatonflowError('invalid_argument', 'The changes to a draft must be an object of fields.');
}

export async function saveDraft(
  parts: TasksParts,
  tx: Transaction,
  caller: Standing,
  taskId: string,
  edits: readonly Leaf[],
): Promise<SavedDraft> {
  const userId = caller.actor.userId as string;
  const act = { caller, taskId, action: 'complete', moreColumns: contextColumn } as const;
  // A sign of life locks nothing.
  const held = edits.length > 0 ? await holdTask<WithContext>(parts.lifecycle, tx, act) : undefined;
  const task = held?.task ?? (await readTaskFor<WithContext>(tx, caller, taskId, act.action, contextColumn));
  const [form, redact] = [await parts.forms.load(tx, task), await redactorOf(parts, tx, caller, task)];
  const shown = presentForm(form, contextOf(tx, task), { roles: caller.roles }).form;
  const decisionField = decisionOf(form)?.field;
  const ownerOf = ({ path }: Leaf): string =>
    isShared(task) && path[0] !== decisionField ? everyone : userId;

  const before = await readDraft(tx, task, userId);
  const taken = editable(shown, redact(before.parts.flatMap((part) => part.fields)), redact(edits));
  const after = before.parts.map((part): DraftPart => {
    const own = taken.filter((leaf) => ownerOf(leaf) === part.owner);
    const stamped = own.map((leaf) => ({ ...leaf, userId, at: task.now }));
    const fields = merge(part.fields, redact(part.fields), stamped);
    return fields ? { ...part, version: part.version + 1, fields } : part;
  });
  const changed = after.filter((part) => !before.parts.includes(part));
  for (const [part, sealed] of changed.map((part) => [part, sealPart(tx, part)] as const))
    await writePart(tx, task, part, sealed);
  await writePresence(tx, task, userId);

  const isRecent = sql`h."timestamp" > batonflow.now() - interval '10 minutes'`;
  if (held && changed.length > 0 && !(await hasEntry(tx, task, userId, 'draft_saved', isRecent))) {
    held.change.record('draft_saved', {});
    await writeNote(tx, held.change);
  }
  const arrives = !before.present.includes(userId);
  if (arrives && !held) tx.afterCommit(() => parts.wakeups.announce(`changed:${task.tenant}`));
  const present = arrives ? [...before.present, userId].sort() : before.present;
  const takenPaths = new Set(taken.map(({ path }) => path));
  const ignored = edits.filter(({ path }) => !takenPaths.has(path)).map(({ path }) => formatPath(path));
  return { ...toDraft(task, { parts: after, present }, redact), ignored };
}

/** On a quorum all of an answer is one voter's word: a reason gives the vote away, and a tick attests. */
function isShared({ quorum }: TaskState): boolean {
  return quorum === 1;
}

async function redactorOf(
  { forms }: TasksParts,
  db: Queryable,
  { roles }: Standing,
  task: TaskState & WithContext,
): Promise<Redact> {
  const [form, context] = [await forms.load(db, task), contextOf(db, task)];
  return (leaves) => redactLeaves(leaves, (data) => redactAnswer(form, context, roles, data));
}

function toDraft(task: TaskState, { parts, present }: StoredDraft, redact: Redact): Draft {
  const fields = redact(parts.flatMap((part) => part.fields));
  return {
    version: parts.reduce((sum, part) => sum + part.version, 0),
    shared: isShared(task),
    data: dataOf(fields.filter(({ value }) => value !== null)),
    fields: fields.map(({ path, userId, at, value }) => ({
      path,
      userId,
      at: new Date(at),
      cleared: value === null,
    })),
    present,
  };
}
