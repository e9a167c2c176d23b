import assert from 'node:assert/strict';
import { Agent, type IncomingMessage, request } from 'node:http';
import { createInterface } from 'node:readline';
import { createGunzip } from 'node:zlib';

/** What a change can make stale, on the inbox's first screen. */
type Part = 'tasks' | 'notifications' | 'requests' | 'absence';
/** A batch with fewer unread notifications than this lists them all. */
const maxListedUnread = 20;
const recheckMs = 30_000;
/** As src/ui/live/echoes.ts. */
const maxEchoWaitMs = 250;

export interface Exchange {
  kind: 'page' | 'answer' | 'other';
  /** By `performance.now()`. */
  beganAt: number;
  ms: number;
  /** The server was too busy for it. */
  refused: boolean;
}

/**
 * One open inbox, which asks what src/ui/live/live-updates.tsx makes the real one ask. It uses `node:http`, since the
 * client's `fetch` would take much of the CPU from the server.
 */
export class Person {
  /** Those of the last page. */
  taskIds: string[] = [];
  readonly #url: string;
  readonly #number: number;
  readonly #log: Exchange[];
  // As many connections as a browser makes.
  readonly #agent = new Agent({ keepAlive: true, maxSockets: 6 });
  readonly #stale = new Set<Part>();
  /** Whether the last page was the whole list. */
  #isWhole = false;
  #isConnected = false;
  #recheckAt = 0;
  #unreadListed = 0;
  /** For each answered task, the function to call with the parts that the stream's report of it has refreshed. */
  readonly #echoes = new Map<string, (parts: Promise<Part[]>) => void>();
  #checking: Promise<unknown> = Promise.resolve();
  #refreshing: Promise<void> = Promise.resolve();

  constructor(url: string, number: number, log: Exchange[]) {
    this.#url = url;
    this.#number = number;
    this.#log = log;
  }

  /** Follows the changes from now on. Settles when the reload that they begin with is done. */
  async connect(): Promise<void> {
    const stream = await this.#open('changes');
    assert.equal(stream.statusCode, 200);
    // Unhandled on purpose: a crowd that has thinned out must not be measured.
    stream.on('close', () => assert.fail('A stream of changes ended.'));
    await new Promise<void>((resolve) => {
      createInterface(stream).on('line', (line) => {
        if (!line.startsWith('data: ')) return;
        const { reload, tasks, unread, runs } = JSON.parse(line.slice('data: '.length));
        this.#isConnected = true;
        if (reload || performance.now() >= this.#recheckAt) {
          this.#recheckAt = performance.now() + recheckMs * (reload ? Math.random() : 1);
          this.#checking = this.#ask('other', 'me');
        }
        const wasFresh = this.#stale.size === 0;
        if (reload) this.#stale.add('absence');
        // These people have no requests, and so no notifications about any.
        if (reload || runs) this.#stale.add('requests');
        if (reload || tasks?.length) this.#stale.add('tasks');
        if (unread?.length >= maxListedUnread) this.#stale.add('notifications');
        else if (unread) this.#stale.delete('notifications');
        // Batches that arrive during a refresh share the next one.
        if (wasFresh && this.#stale.size > 0) this.#refreshing = this.#refreshing.then(() => this.#catchUp());
        this.#unreadListed = unread?.length ?? this.#unreadListed;
        const parts: Part[] =
          unread || this.#unreadListed < maxListedUnread ? ['tasks', 'notifications'] : ['tasks'];
        for (const taskId of tasks ?? []) this.#echoes.get(taskId)?.(this.#refreshing.then(() => parts));
        resolve(this.#refreshing);
      });
    });
  }

  /** Answers, and reads again what the inbox does after its own answer. False if it was refused. */
  async answer(taskId: string, formData: object, dueAt: number): Promise<boolean> {
    const completion = await this.#ask('answer', `tasks/${taskId}/complete`, { formData }, dueAt);
    const fresh = completion !== undefined && this.#isConnected ? await this.#echoOf(taskId) : [];
    await this.#refresh((['tasks', 'notifications'] as const).filter((part) => !fresh.includes(part)));
    return completion !== undefined;
  }

  async readPage(): Promise<void> {
    const page = await this.#ask('page', 'tasks?view=actionable&order=priority&limit=50');
    if (page === undefined) return;
    const { items, nextCursor } = JSON.parse(page);
    this.taskIds = items.map(({ taskId }: { taskId: string }) => taskId);
    this.#isWhole = !nextCursor;
  }

  /** Settles when the refreshes that its stream has caused so far are done. */
  async settled(): Promise<void> {
    await Promise.all([this.#checking, this.#refreshing]);
  }

  #echoOf(taskId: string): Promise<Part[]> {
    return new Promise((resolve) => {
      this.#echoes.set(taskId, resolve);
      setTimeout(() => {
        this.#echoes.delete(taskId);
        resolve([]);
      }, maxEchoWaitMs);
    });
  }

  #catchUp(): Promise<void> {
    const parts = [...this.#stale];
    this.#stale.clear();
    return this.#refresh(parts);
  }

  async #refresh(parts: Part[]): Promise<void> {
    const reads: Promise<unknown>[] = [];
    if (parts.includes('tasks'))
      reads.push(this.#ask('other', 'tasks/counts?groupBy=view&upTo=1000'), this.#readList());
    if (parts.includes('notifications')) reads.push(this.#ask('other', 'notifications/unread-count'));
    if (parts.includes('requests')) reads.push(this.#ask('other', 'requests?open=true&status=needs_reply'));
    if (parts.includes('absence')) reads.push(this.#ask('other', `people/person-${this.#number}/absence`));
    await Promise.all(reads);
  }

  /** As src/ui/inbox/list/use-listing.ts, which does not count a list that was whole and still is. */
  async #readList(): Promise<void> {
    const count = (): Promise<unknown> => this.#ask('other', 'tasks/counts?view=actionable&upTo=1000');
    const wasWhole = this.#isWhole;
    await Promise.all([this.readPage(), wasWhole || count()]);
    if (wasWhole && !this.#isWhole) await count();
  }

  /** The response's body, unless the server was too busy. */
  async #ask(
    kind: Exchange['kind'],
    path: string,
    body?: object,
    beganAt: number = performance.now(),
  ): Promise<string | undefined> {
    const response = await this.#open(path, body);
    const text = await new Promise<string>((resolve, reject) => {
      let read = '';
      response.on('error', reject);
      (response.headers['content-encoding'] === 'gzip' ? response.pipe(createGunzip()) : response)
        .setEncoding('utf8')
        .on('data', (chunk) => {
          read += chunk;
        })
        .on('end', () => resolve(read));
    });
    const refused = response.statusCode === 503;
    assert(refused || response.statusCode === 200, `${path}: ${response.statusCode} ${text}`);
    this.#log.push({ kind, beganAt, ms: performance.now() - beganAt, refused });
    return refused ? undefined : text;
  }

  #open(path: string, body?: object): Promise<IncomingMessage> {
    const headers = {
      cookie: `person=${this.#number}`,
      // As a browser, so that the server pays for compressing.
      'accept-encoding': 'gzip',
      'sec-fetch-site': 'same-origin',
      ...(body && { 'content-type': 'application/json' }),
    };
    return new Promise((resolve, reject) => {
      request(
        `${this.#url}v1/${path}`,
        { agent: this.#agent, method: body ? 'POST' : 'GET', headers },
        resolve,
      )
        .on('error', reject)
        .end(JSON.stringify(body));
    });
  }
}
