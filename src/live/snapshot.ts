import type { Caller } from '../core/identity.ts';
import { changeTopics } from '../database/change-hints.ts';
import type { Database } from '../database/database.ts';
import type { Queryable } from '../database/sql.ts';
import type { Topic, Wakeups } from '../database/wakeups.ts';
import { listNotifications, type Notification, recipientOf } from '../notifications/inbox.ts';
import type { People, Principal } from '../people/people.ts';
import { isAdmin } from '../tasks/rules/access.ts';
import { requestNotificationKinds } from '../tasks/task.ts';
import type { Crowd } from './crowd.ts';
import { stampOwnRuns, stampTasks, type TaskStamp } from './stamps.ts';

export interface Snapshot {
  tasks: Map<string, TaskStamp>;
  unread: Notification[];
  runs: string;
}

type Part = keyof Snapshot;

export interface SnapshotDependencies {
  database: Database;
  people: People;
  wakeups: Wakeups;
}

interface Wanted {
  tasks: boolean;
  runs: 'none' | 'own' | 'all';
}

const allParts: Part[] = ['tasks', 'unread', 'runs'];
const maxUnread = 20;

/** Keeps what one person sees. It listens for the hints that concern them, and reads only the parts that those name. */
export class SnapshotReader {
  last: Snapshot = { tasks: new Map(), unread: [], runs: '' };
  /** The topics of the tasks that the person may see. */
  readonly #taskTopics = new Set<Topic>();
  readonly #deps: SnapshotDependencies;
  readonly #caller: Caller;
  readonly #wanted: Wanted;
  readonly #onStale: () => void;
  readonly #stale = new Set(allParts);
  readonly #unsubscribes: (() => void)[] = [];
  #readCount = 0;

  constructor(deps: SnapshotDependencies, caller: Caller, wanted: Wanted, onStale: () => void) {
    this.#deps = deps;
    this.#caller = caller;
    this.#wanted = wanted;
    this.#onStale = onStale;
    const { tenant, actor } = caller;
    this.#listen(changeTopics.everyone(tenant), allParts);
    if (wanted.runs === 'all') {
      this.#listen(changeTopics.anyRun(tenant), ['runs']);
      this.#listen(changeTopics.anyTask(tenant), ['runs']);
    }
    if (actor.userId === undefined) return;
    this.#listen(changeTopics.requester(tenant, actor.userId), ['runs', 'unread']);
    if (!wanted.tasks) this.#listen(changeTopics.person(tenant, actor.userId), ['unread']);
  }

  get isStale(): boolean {
    return this.#stale.size > 0;
  }

  /** Makes up for lost hints. In a crowd it may not be this stream's turn, and then it looks only for changes to tasks. */
  async check(crowd: Crowd, hasTurn: boolean): Promise<void> {
    if (hasTurn) return this.#markStale(allParts);
    if (this.#wanted.runs === 'all') this.#markStale(['runs']);
    const { tenant } = this.#caller;
    const topics = [...this.#taskTopics, changeTopics.everyone(tenant)];
    if (this.#wanted.tasks && (await crowd.hasMissed(this.#deps.database, topics, this.last.tasks)))
      this.#markStale(['tasks', 'unread']);
  }

  /** Brings `last` up to date. A hint that arrives meanwhile is kept for the next time. */
  async read(): Promise<void> {
    const { database, people } = this.#deps;
    const [caller, wanted, stale] = [this.#caller, this.#wanted, new Set(this.#stale)];
    const { userId } = caller.actor;
    const next = { ...this.last };
    this.#stale.clear();
    // A stream of all runs reports a change at every hint, and at every check in case one was lost.
    if (stale.has('runs') && wanted.runs === 'all') next.runs = String(++this.#readCount);
    if (stale.has('runs') && wanted.runs === 'own' && userId !== undefined)
      next.runs = await stampOwnRuns(database, caller.tenant, userId);
    if (stale.has('unread') && (wanted.tasks || wanted.runs !== 'none')) {
      const read = async (db: Queryable, principal: Principal): Promise<void> => {
        if (wanted.tasks && stale.has('tasks')) {
          this.#listenForTasks(principal);
          next.tasks = await stampTasks(db, principal);
        }
        if (userId === undefined) return;
        const kind = wanted.tasks ? undefined : requestNotificationKinds;
        const recipient = await recipientOf(db, principal, userId);
        next.unread = (
          await listNotifications(db, recipient, { unread: true, limit: maxUnread, kind })
        ).items;
      };
      await (wanted.tasks
        ? people.readAs(database, caller, read)
        : read(database, { ...caller, covers: [] }));
    }
    this.last = next;
  }

  close(): void {
    for (const unsubscribe of this.#unsubscribes) unsubscribe();
  }

  /** Called before the tasks are read, since the person may have begun to cover for someone. */
  #listenForTasks(principal: Principal): void {
    const { tenant, actor, roles, covers } = principal;
    const people = actor.userId === undefined ? [] : [{ userId: actor.userId, roles }, ...covers];
    const topics = people.flatMap((person) => [
      changeTopics.person(tenant, person.userId),
      ...person.roles.map((role) => changeTopics.role(tenant, role)),
    ]);
    if (isAdmin(principal)) topics.push(changeTopics.anyTask(tenant));
    for (const topic of topics) {
      if (!this.#taskTopics.has(topic)) this.#listen(topic, ['tasks', 'unread']);
      this.#taskTopics.add(topic);
    }
  }

  #listen(topic: Topic, parts: readonly Part[]): void {
    this.#unsubscribes.push(this.#deps.wakeups.subscribe(topic, () => this.#markStale(parts)));
  }

  #markStale(parts: readonly Part[]): void {
    for (const part of parts) this.#stale.add(part);
    this.#onStale();
  }
}
