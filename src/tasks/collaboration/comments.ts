import { z } from 'zod';
import { BatonflowError } from '../../core/errors.ts';
import { type Caller, userCaller } from '../../core/identity.ts';
import { limits } from '../../core/limits.ts';
import type { Page, PageOptions } from '../../core/paging.ts';
import { check, textSchema } from '../../core/validation.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import { checkWrite, type WriteOptions, writeFields } from '../../database/write-options.ts';
import type { KnownPerson, People } from '../../people/people.ts';
import { refusalOf, requireUserId } from '../rules/access.ts';
import type { TaskState } from '../rules/state.ts';
import { commentFields, maxMentions } from '../schemas.ts';
import { beginNote, type NoteDependencies } from '../storage/commit.ts';
import { readHistory, readHistoryPage } from '../storage/history.ts';
import { type ReaderDependencies, readerFor, readTaskFor, type TaskReader } from '../storage/read.ts';
import { writeNote } from '../storage/write.ts';
import type { TaskHistoryEntry } from '../task.ts';

export interface TaskComment {
  /** Its position in the task's history. */
  historyId: number;
  userId: string;
  text: string;
  mentions: string[];
  at: Date;
}

export interface PostedComment extends TaskComment {
  /** True when the idempotency key was known, and this is the first comment again. */
  duplicate: boolean;
  /** The people mentioned who will not be notified, and why. Always empty without a directory. */
  unreached: Unreached[];
}

export interface CommentOptions extends WriteOptions {
  /** User ids to mention, besides those written in the text as `@userId`. */
  mentions?: readonly string[];
  /** Makes it safe to send again. */
  idempotencyKey?: string;
}

const maxComments = 1000;
const isComment = sql`h.action = 'commented'`;

const commentTextSchema = z
  .string()
  .overwrite((text) => text.trim().replace(/\r\n?/g, '\n'))
  .min(1, 'must not be empty')
  .pipe(textSchema);
const optionsSchema = z.strictObject({ ...writeFields, ...commentFields });

export async function addComment(
  deps: ReaderDependencies & NoteDependencies,
  identity: Caller,
  taskId: string,
  given: string,
  options: CommentOptions | undefined,
): Promise<PostedComment> {
  const { database, people } = deps;
  const { tx, mentions = [], idempotencyKey } = checkWrite(database, 'tasks.comment', optionsSchema, options);
  const text = check(commentTextSchema, given, 'invalid_argument', 'The comment');
  const { db, caller } = await readerFor(deps, identity, tx);
  const task = await readTaskFor({ db, caller }, taskId, 'view');
  const userId = requireUserId(caller, 'comment on a task');
  const { userIds, audience, unreached } = await resolveMentions(db, people, task, text, mentions);

  const findRepeat = async (reader: Queryable): Promise<PostedComment | undefined> => {
    if (idempotencyKey === undefined) return undefined;
    const sameKey = sql`${isComment} and h.user_id = ${userId} and h.idempotency_key = ${idempotencyKey}`;
    const [first] = (await readHistory(reader, task, sameKey, 1)).map(toComment);
    if (!first || first.text === text) return first && { ...first, duplicate: true, unreached };
    throw new BatonflowError('idempotency_conflict', 'This idempotency key was used for another comment.');
  };

  // A repeat is answered even after the task has closed.
  const repeat = await findRepeat(db);
  if (repeat) return repeat;
  return database.write(tx, async (own) => {
    const change = await beginNote(deps, own, caller, taskId, 'comment', { isHosts: !!tx });
    const concurrentRepeat = await findRepeat(own);
    if (concurrentRepeat) return concurrentRepeat;
    const [{ comments = 0, entries = 0 } = {}] = await own.query<{ comments: number; entries: number }>(sql`
      select count(*) filter (where ${isComment}) as comments, max(h.history_id) as entries
        from batonflow.workflow_task_history h where h.tenant = ${task.tenant} and h.task_id = ${task.taskId}`);
    if (comments >= maxComments)
      throw new BatonflowError(
        'payload_too_large',
        `This task has ${maxComments} comments, and takes no more.`,
      );
    change.record('commented', {}, { text, mentions: userIds }).idempotencyKey = idempotencyKey;
    if (audience.length > 0) change.notify(['mention'], { roles: [], users: audience });
    await writeNote(own, change);
    const at = new Date(change.task.updatedAt);
    return { historyId: entries + 1, userId, text, mentions: userIds, at, duplicate: false, unreached };
  });
}

/** The oldest first. */
export async function listComments(
  reader: TaskReader,
  taskId: string,
  options: PageOptions,
): Promise<Page<TaskComment>> {
  const task = await readTaskFor(reader, taskId, 'view');
  const { items, nextCursor } = await readHistoryPage(reader.db, task, options, isComment);
  return { items: items.map(toComment), nextCursor };
}

function toComment({ historyId, userId, at, details: { text, mentions } }: TaskHistoryEntry): TaskComment {
  return { historyId, userId, text, mentions, at } as TaskComment;
}

const maxLookAlikes = 50;

/** Someone who was mentioned and, according to the directory, will not be notified. */
interface Unreached {
  userId: string;
  reason: 'unknown' | 'no_access';
}

interface Mentions {
  userIds: string[];
  /** The ids to notify. */
  audience: string[];
  unreached: Unreached[];
}

const link = /\b(?:https?:\/\/|www\.)\S+/giu;
// After a letter, a digit or a part of a name, an @ belongs to an e-mail address. An id does not end in punctuation.
const mention =
  /(?<![\p{L}\p{M}\p{N}_@][.+-]?)@([\p{L}\p{N}_][\p{L}\p{M}\p{N}_]*(?:[.+|@-][\p{L}\p{M}\p{N}_]+)*)/gu;

export function typedMentions(text: string): string[] {
  const names = Array.from(text.replace(link, ' ').matchAll(mention), ([, name]) => name as string);
  return unique(names).filter((name) => name.length <= limits.maxIdLength);
}

/** `listed` are exact ids. Those in `text` may be in any letter case. */
async function resolveMentions(
  db: Queryable,
  people: People,
  task: TaskState,
  text: string,
  listed: readonly string[],
): Promise<Mentions> {
  const named = namedOn(task);
  const typed = typedMentions(text).filter((name) => !listed.includes(name));
  if (listed.length + typed.length > maxMentions)
    throw new BatonflowError('invalid_argument', `A comment may mention ${maxMentions} people at most.`);

  if (!people.hasDirectory) {
    const known = [...listed, ...named];
    const userIds = unique([...listed, ...typed.map((name) => spellingAmong(known, name) ?? name)]);
    // With no directory, "@Ann" may mean Ann or ann.
    const guesses = userIds.filter((userId) => !known.includes(userId)).map((name) => name.toLowerCase());
    return { userIds, audience: unique([...userIds, ...guesses]), unreached: [] };
  }

  const { tenant } = task;
  const findTyped = async (name: string): Promise<KnownPerson | undefined> => {
    const person = (await people.find(tenant, name)) ?? (await people.find(tenant, name.toLowerCase()));
    if (person) return person;
    const alike = (await people.search(tenant, name, maxLookAlikes)).map(({ userId }) => userId);
    const userId = spellingAmong([...named, ...alike], name);
    return userId === undefined ? undefined : people.find(tenant, userId);
  };
  const found = await Promise.all([
    ...listed.map((userId) => people.find(tenant, userId)),
    ...typed.map(findTyped),
  ]);
  const unreached: Unreached[] = unique([...listed, ...typed].filter((_, index) => !found[index])).map(
    (userId) => ({ userId, reason: 'unknown' }),
  );
  const rolesById = new Map(found.flatMap((person) => (person ? [[person.userId, person.roles]] : [])));
  for (const [userId, roles] of rolesById) {
    const person = await people.principalOf(db, userCaller({ tenant, userId, roles }));
    if (refusalOf(person, task, 'view')) unreached.push({ userId, reason: 'no_access' });
  }
  const userIds = [...rolesById.keys()];
  return { userIds, audience: userIds, unreached };
}

function namedOn({ assignment, delegations, watchers, voters, claimedBy, createdBy }: TaskState): string[] {
  const delegates = delegations.map(({ to }) => to);
  return [...assignment.users, ...delegates, ...watchers, ...voters, claimedBy ?? [], createdBy ?? []].flat();
}

function spellingAmong(userIds: readonly string[], name: string): string | undefined {
  return userIds.includes(name) ? name : userIds.find((id) => id.toLowerCase() === name.toLowerCase());
}

function unique(names: readonly string[]): string[] {
  return [...new Set(names)];
}
