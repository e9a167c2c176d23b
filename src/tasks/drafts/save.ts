import { z } from 'zod';
import { BatonflowError, formatPath } from '../../core/errors.ts';
import { FairSemaphore } from '../../core/fair-semaphore.ts';
import type { Fallbacks } from '../../core/fallbacks.ts';
import type { Caller } from '../../core/identity.ts';
import { paced } from '../../core/pacer.ts';
import { isUuid } from '../../core/validation.ts';
import { toJson } from '../../database/codec.ts';
import { retryWhileLocked } from '../../database/failures.ts';
import { sql, type Transaction } from '../../database/sql.ts';
import { checkWrite, type WriteOptions, writeFields } from '../../database/write-options.ts';
import { type NormalizedAnswer, normalizeAnswer } from '../../forms/answer/normalize.ts';
import { mergeDrafts, withClears, withHiddenParts } from '../../forms/drafts/merge.ts';
import {
  draftToAnswer,
  isInside,
  keyOfPlace,
  placeReaderOf,
  rowIdKey,
  withRowIds,
} from '../../forms/drafts/rows.ts';
import { Field } from '../../forms/field.ts';
import type { Form } from '../../forms/form.ts';
import { getOwn, isObject, type JsonObject, mapEntries } from '../../forms/json.ts';
import { isLocked, mayBeLocked } from '../../forms/locks.ts';
import { presentForm } from '../../forms/present/present.ts';
import { StepBudget } from '../../forms/schema/step-budget.ts';
import type { TaskState } from '../rules/state.ts';
import { announceTo, audienceOf } from '../storage/audience.ts';
import { beginNote, type NoteDependencies } from '../storage/commit.ts';
import { hasEntry } from '../storage/history.ts';
import {
  type ReaderDependencies,
  readerFor,
  readTaskWithContent,
  type TaskContent,
  type TaskReader,
} from '../storage/read.ts';
import { writeNote } from '../storage/write.ts';
import {
  dataOf,
  type Leaf,
  leavesOf,
  type OverwrittenValue,
  placesLength,
  redactLeaves,
  requireRoomForPlaces,
  updateAuthors,
  withAuthors,
  withEdits,
  writtenBetween,
} from './fields.ts';
import { type Draft, type DraftView, draftViewOf, fieldsOf, toDraft } from './read.ts';
import {
  type DraftPart,
  encryptPart,
  readDraft,
  type StoredDraft,
  saveOverwritten,
  writePart,
  writePresence,
  writeReplaced,
} from './store.ts';

export interface DraftOptions extends WriteOptions {
  /** The lists in `changes` as they were before the person's edits. With it, colleagues' edits to them are kept. */
  base?: Record<string, unknown>;
  /** The ids of entries in `replaced` that the person has dismissed. */
  dismiss?: string[];
}

export interface SavedDraft extends Draft {
  /** The fields that were not saved, because the caller's form does not have them or they are read-only. */
  ignored: string[];
}

const optionsSchema = z.strictObject({
  ...writeFields,
  base: z.custom<JsonObject>(isObject, 'must be an object of fields').default({}),
  dismiss: z.array(z.string().max(100)).max(1000).default([]),
});

export type DraftDependencies = ReaderDependencies & NoteDependencies & { draftSaves: DraftSaves };

/** Saves of one task's draft go one at a time, and a tenant's few at a time, since each holds a draft and a context. */
export class DraftSaves {
  readonly #byTask = new FairSemaphore({ perOwner: 1 });
  readonly #byTenant = new FairSemaphore({ perOwner: 16 });

  run<Result>(
    fallbacks: Fallbacks,
    tenant: string,
    taskId: unknown,
    save: () => Promise<Result>,
  ): Promise<Result> {
    // A save that waits for a lock holds none of its tenant's slots in between.
    return this.#byTask.run(`${isUuid(taskId) && taskId} ${tenant}`, () =>
      retryWhileLocked(() => this.#byTenant.run(tenant, save), fallbacks),
    );
  }
}

interface Save {
  edits: Leaf[];
  base: unknown;
  dismiss: string[];
}

export async function saveDraft(
  deps: DraftDependencies,
  caller: Caller,
  taskId: string,
  changes: unknown,
  options: DraftOptions | undefined,
): Promise<SavedDraft> {
  const { tx, base, dismiss } = checkWrite(deps.database, 'tasks.saveDraft', optionsSchema, options);
  const data = toJson(changes, 'The draft');
  if (!isObject(data))
    throw new BatonflowError('invalid_argument', 'The changes to a draft must be an object of fields.');
  const save = { edits: leavesOf(data), base: toJson(base, 'The base of the draft'), dismiss };
  requireRoomForPlaces(Math.max(placesLength(data), placesLength(save.base)));
  const reader = await readerFor(deps, caller, tx);
  const { db } = reader;
  const userId = caller.actor.userId as string;
  // The form is evaluated with no lock, and again if a colleague has saved meanwhile.
  const attempt = async (): Promise<SavedDraft | undefined> => {
    const task = await readTaskWithContent(reader, taskId, 'complete');
    const before = await readDraft(db, task, userId);
    const plan = await paced(db.fallbacks, task.tenant, () => planSave(reader, task, before, save));
    const write = (own: Transaction): Promise<StoredDraft | undefined> =>
      writeSave(deps, own, reader, plan, !!tx);
    const after = await (tx ? deps.database.join(tx, write) : deps.database.batchTransaction(write, 'brief'));
    return after && { ...toDraft(plan.view, after), ignored: plan.ignored };
  };
  for (;;) {
    const saved = await (tx ? attempt() : deps.draftSaves.run(db.fallbacks, caller.tenant, taskId, attempt));
    if (saved) return saved;
    db.fallbacks.count('task_write_repeated');
  }
}

interface SavePlan extends Save {
  task: TaskState;
  view: DraftView;
  before: StoredDraft;
  shared?: DraftPart & { overwritten: OverwrittenValue[] };
  own?: DraftPart;
  /** The parts to write, each with its encrypted fields. */
  changed: (readonly [DraftPart, string])[];
  ignored: string[];
}

function planSave(
  { db, caller }: TaskReader,
  task: TaskState & TaskContent,
  before: StoredDraft,
  save: Save,
): SavePlan {
  const { edits, base } = save;
  const view = draftViewOf(caller, task);
  if (edits.length === 0) return { task, view, before, changed: [], ignored: [], ...save };
  const fields = fieldsOf(view, before);
  const seen = redactLeaves(fields, view.redact);

  const shown = presentForm(task.form, task.context, { roles: caller.roles }).form;
  const sent = redactLeaves(edits, view.redact);
  const taken = allowedEdits(shown, seen, withListsMerged(sent, view.redact(base), dataOf(seen)));
  const editor = { userId: caller.actor.userId as string, at: task.now, base, redact: view.redact };
  const personal = taken.filter(({ isPersonal }) => isPersonal);
  const common = taken.filter(({ isPersonal }) => !isPersonal);
  const shared = view.isShared ? applyEdits(before.shared, common, editor) : undefined;
  const own = view.isShared
    ? applyEdits(before.own, personal, editor)
    : applyEdits({ ...before.own, fields }, taken, editor);
  const changed = [shared, own].flatMap((part) => (part ? [[part, encryptPart(db, part)] as const] : []));
  const takenPaths = new Set(taken.map(({ path }) => path));
  const ignored = edits.filter(({ path }) => !takenPaths.has(path)).map(({ path }) => formatPath(path));
  return { task, view, before, shared, own, changed, ignored, ...save };
}

/** Returns the draft afterwards, or undefined if it has changed since the plan was made. */
async function writeSave(
  deps: NoteDependencies,
  tx: Transaction,
  { caller }: TaskReader,
  { task, before: planned, shared, own, changed, edits, dismiss }: SavePlan,
  isHosts: boolean,
): Promise<StoredDraft | undefined> {
  const userId = caller.actor.userId as string;
  // Presence heartbeats take no row lock.
  const isHeartbeat = edits.length + dismiss.length === 0;
  const note = isHeartbeat
    ? undefined
    : await beginNote(deps, tx, caller, task.taskId, 'complete', { justRead: task, isHosts });
  const before = note ? await readDraft(tx, task, userId) : planned;
  if (before.shared.version !== planned.shared.version || before.own.version !== planned.own.version)
    return undefined;
  for (const [part, encrypted] of changed) await writePart(tx, task, part, encrypted);
  await saveOverwritten(tx, task, shared?.overwritten ?? [], userId);
  const replaced = before.replaced.filter(({ id }) => !dismiss.includes(id));
  if (replaced.length < before.replaced.length) await writeReplaced(tx, task, userId, replaced);
  await writePresence(tx, task, userId);

  const isRecent = sql`h."timestamp" > batonflow.now_v2() - interval '10 minutes'`;
  if (note && changed.length > 0 && !(await hasEntry(tx, task, userId, 'draft_saved', isRecent))) {
    note.record('draft_saved', {});
    await writeNote(tx, note);
  }
  const arrives = !before.present.includes(userId);
  if (arrives && !note) announceTo(tx, deps.wakeups, [audienceOf(task)]);
  const present = arrives ? [...before.present, userId].sort() : before.present;
  return { shared: shared ?? before.shared, own: own ?? before.own, replaced, present };
}

/** A list with a base is merged with the one in the draft. Any other list replaces it. */
function withListsMerged(edits: Leaf[], base: unknown, seen: JsonObject): Leaf[] {
  const [readBase, readSeen] = [placeReaderOf(base), placeReaderOf(seen)];
  return edits.map(({ path, value }) => {
    const [from, theirs] = [readBase(path), readSeen(path)];
    const mine = withRowIds(value, from ?? theirs);
    if (!Array.isArray(from)) return { path, value: withClears(theirs, mine) };
    return { path, value: mergeDrafts(from, withClears(from, mine), theirs) };
  });
}

/** The part after the edits, or undefined if they change nothing. */
function applyEdits(
  part: DraftPart,
  edits: readonly Leaf[],
  { userId, at, base, redact }: { userId: string; at: number; base: unknown } & Pick<DraftView, 'redact'>,
): (DraftPart & { overwritten: OverwrittenValue[] }) | undefined {
  const seen = redactLeaves(part.fields, redact);
  const stamped = edits.map(({ path, value }) => ({ path, value, userId, at, authors: [] }));
  const merged = withEdits(part.fields, seen, stamped);
  if (!merged) return undefined;
  const before = dataOf(part.fields);
  const [readBefore, readSeen] = [placeReaderOf(before), placeReaderOf(dataOf(seen))];
  const isNew = new Set<Leaf>(stamped);
  const fields = merged.map((field) =>
    isNew.has(field) && Array.isArray(field.value)
      ? { ...field, value: withHiddenParts(field.value, readSeen(field.path), readBefore(field.path)) }
      : field,
  );
  const after = dataOf(fields);
  // A list is sent whole, and no one wrote the values that it began with.
  const edited = new Set(writtenBetween(base, after).map(keyOfPlace));
  const written = writtenBetween(before, after).filter((place) => edited.has(keyOfPlace(place)));
  const { authors, overwritten } = updateAuthors(
    part.fields.flatMap((field) => field.authors),
    { before, after, written, userId },
  );
  return { owner: part.owner, version: part.version + 1, fields: withAuthors(fields, authors), overwritten };
}

interface Edit extends Leaf {
  /** Other answers can make the field read-only, and colleagues would then mistake this value for the form's own. */
  isPersonal?: boolean;
}

/**
 * Keeps the edits to fields that the presented form has and lets a person change. Rows of a list get their read-only values
 * back, so that no one can show a colleague a false one, and a list with an unknown row is dropped.
 * `saved` is the draft so far, which conditions read.
 */
function allowedEdits(shown: Form, saved: readonly Leaf[], edits: readonly Leaf[]): Edit[] {
  const root = Field.of(shown, new StepBudget());
  let normalized: NormalizedAnswer | undefined;
  return edits.flatMap((edit): Edit | [] => {
    const field = edit.path.reduce<Field | undefined>(
      (holder, name) => holder && childOf(holder, name),
      root,
    );
    if (!field) return [];
    if (!mayBeLocked(field) && !holdsLocked(field, edit.value)) return edit;
    const latestFirst = [...edits, ...saved].filter(({ value }) => value !== null);
    normalized ??= normalizeAnswer(
      shown,
      { ...shown.defaultValues, ...(draftToAnswer(dataOf(latestFirst)) as JsonObject) },
      new StepBudget(),
    );
    if (mayBeLocked(field)) {
      const isClosed = [...normalized.locked, ...normalized.hidden].some((path) =>
        isInside(edit.path, path.map(String)),
      );
      return isClosed ? [] : { ...edit, isPersonal: true };
    }
    if (normalized.issues.some(({ path }) => edit.path.every((name, index) => path[index] === name)))
      return [];
    const checked = edit.path.reduce<unknown>(getOwn, normalized.data);
    return Array.isArray(checked) ? { ...edit, value: withLocked(field, edit.value, checked) } : [];
  });
}

function childOf(holder: Field, name: string): Field | undefined {
  const child = holder.child(name);
  return holder.names.size === 0 || holder.names.has(name) || child.parts.length > 0 ? child : undefined;
}

function holdsLocked(field: Field, value: unknown): boolean {
  if (isLocked(field, field.parts)) return true;
  if (Array.isArray(value)) return value.some((item, index) => holdsLocked(field.child(index), item));
  return (
    isObject(value) &&
    Object.keys(value).some((name) => field.names.has(name) && holdsLocked(field.child(name), value[name]))
  );
}

/** The value as it was sent, with the read-only parts of `checked`. */
function withLocked(field: Field, sent: unknown, checked: unknown): unknown {
  if (Array.isArray(sent) && Array.isArray(checked) && sent.length === checked.length)
    return sent.map((item, index) => withLocked(field.child(index), item, checked[index]));
  if (isObject(sent) && isObject(checked))
    return mapEntries({ ...checked, ...sent }, (part, name) =>
      name === rowIdKey ? part : withLocked(field.child(name), getOwn(sent, name), getOwn(checked, name)),
    );
  return sent === undefined || holdsLocked(field, sent) ? checked : sent;
}
