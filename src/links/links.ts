import { BatonflowError, hasCode } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { type Queryable, sql } from '../database/sql.ts';
import { isLocale, isTimeZone } from '../forms/present/viewer.ts';
import type { ChannelMessage } from '../notifications/channels/digest.ts';
import type { ChannelSettings } from '../notifications/channels/options.ts';
import { knownLocale, linkTo, type Translate, translator } from '../notifications/senders/render.ts';
import type { IdentityKeys } from '../outbox/identity.ts';
import { type KnownPerson, mayAnswer } from '../people/people.ts';
import type { Tasks } from '../tasks/api.ts';
import { hasSensitiveFields } from '../tasks/definitions/decide-by-link.ts';
import { getTask } from '../tasks/present.ts';
import { type ReaderDependencies, readerFor } from '../tasks/storage/read.ts';
import { type Completion, isOpen, type Task } from '../tasks/task.ts';
import { type LinkClaims, readToken, signToken } from './token.ts';

type Reason = 'expired' | 'used' | 'closed' | 'changed' | 'not_yours';

/** A link that is genuine, and no longer good. */
export class LinkRefused extends BatonflowError {
  readonly reason: Reason;

  constructor(reason: Reason) {
    super('invalid_link', `The link no longer works (${reason}). Open the task in the inbox.`);
    this.reason = reason;
  }
}

/** How to speak to the reader of a page. */
export interface Wording {
  locale: string;
  timeZone: string;
  translate: Translate;
}

/** A genuine link. Each method checks it against the task as it is now. */
export interface DecisionLink {
  /** With the roles that the directory has now. */
  caller: Caller;
  /** Their id, if the directory has no name for them. */
  nameOf(userId: string): Promise<string>;
  wording: Wording;
  /** Where the person finds the task once they have signed in. */
  taskUrl: string | undefined;
  /** Changes nothing. */
  read(): Promise<Task>;
  decide(formData: unknown): Promise<Completion>;
}

/** What the HTTP handler's page for links in mail uses. */
export interface DecisionLinks {
  /** Throws `unauthenticated` unless the engine signed the token. */
  open(token: string): Promise<DecisionLink>;
  wordingFor(locale: string | undefined): Wording;
}

interface LinkDependencies extends ReaderDependencies {
  keys: IdentityKeys;
  settings: ChannelSettings | undefined;
}

const lifetimeMs = 3 * 86_400_000;

/** Signs the links in mail, and checks them when they come back. None is stored. */
export class Links {
  readonly #deps: LinkDependencies;

  constructor(deps: LinkDependencies) {
    this.#deps = deps;
  }

  /** Adds a link to each task that allows one, and that the mail's reader may answer. Called as the mail leaves. */
  async addTo(tenant: string, message: ChannelMessage): Promise<ChannelMessage> {
    const { database, people, keys, settings } = this.#deps;
    const { userId } = message;
    if (message.tasks.length === 0) return message;
    const allowing = await database.query<
      Omit<LinkClaims, 'tenant' | 'userId' | 'expiresAt'> & { now: number }
    >(sql`
      select task_id as "taskId", edition, entries as "historyId", batonflow.now_v2() as now from batonflow.workflow_tasks
       where tenant = ${tenant} and task_id = any(${message.tasks.map(({ taskId }) => taskId)}::uuid[]) and decide_by_link`);
    if (allowing.length === 0) return message;
    const base = settings?.decideUrl ?? (settings?.inboxUrl && decideUrlBeside(settings.inboxUrl));
    if (!base || !keys.signing) {
      const warning =
        'decideByLink needs notifications.inboxUrl or decideUrl, and the option identity must not be false';
      database.fallbacks.warn('link_left_out', { tenant }, warning);
      return message;
    }
    const person = await people.find(tenant, userId);
    const urls = new Map<string, string>();
    for (const { now, ...task } of allowing) {
      const claims = { ...task, tenant, userId, expiresAt: now + lifetimeMs };
      try {
        await this.#read(claims, person);
      } catch (error) {
        if (error instanceof LinkRefused) continue;
        throw error;
      }
      const url = new URL(base);
      url.searchParams.set('token', signToken(keys.signing, claims));
      urls.set(task.taskId, url.href);
    }
    return {
      ...message,
      tasks: message.tasks.map((task) => ({ ...task, decideUrl: urls.get(task.taskId) })),
    };
  }

  /** `admit` runs each piece of work as a call of the engine, and `tasksOf` returns a caller's own API. */
  api(
    admit: <Result>(work: () => Promise<Result>) => Promise<Result>,
    tasksOf: (caller: Caller) => Tasks,
  ): DecisionLinks {
    const { database, people, keys, settings } = this.#deps;
    const open = async (token: string): Promise<DecisionLink> => {
      const claims = await readToken(database, keys, token);
      if (!claims) throw new BatonflowError('unauthenticated', 'The link is not valid.');
      const { tenant, taskId, userId, edition } = claims;
      const person = await people.find(tenant, userId);
      const caller = callerOf(claims, person);
      const wording = this.#wordingFor(person);
      const read = (): Promise<Task> => admit(() => this.#read(claims, person));
      return {
        caller,
        nameOf: async (id) => (id === userId ? person : await people.find(tenant, id))?.name ?? id,
        wording,
        taskUrl: settings?.inboxUrl || settings?.taskUrl ? linkTo(settings, tenant, taskId) : undefined,
        read,
        async decide(formData) {
          await read();
          const { locale, timeZone } = wording;
          try {
            return await tasksOf(caller).complete(taskId, formData, { edition, locale, timeZone });
          } catch (error) {
            // Something may have come in between, such as a second click, and reading again says what.
            if (!hasCode(error, 'invalid_form_data')) await read();
            const isRefused = hasCode(error, 'forbidden', 'not_eligible', 'separation_of_duties');
            throw isRefused ? new LinkRefused('not_yours') : error;
          }
        },
      };
    };
    return {
      open: (token) => admit(() => open(token)),
      wordingFor: (locale) => this.#wordingFor({ locale }),
    };
  }

  async #read(claims: LinkClaims, person: KnownPerson | undefined): Promise<Task> {
    const database = this.#deps.database.forTenant(claims.tenant);
    const reason = await whyVoid(database, claims);
    if (reason) throw new LinkRefused(reason);
    if (!mayAnswer(person)) throw new LinkRefused('not_yours');
    const reader = await readerFor({ ...this.#deps, database }, callerOf(claims, person));
    const { locale, timeZone } = this.#wordingFor(person);
    const task = await getTask(reader, this.#deps.people, claims.taskId, { locale, timeZone }).catch(
      (error) => {
        throw hasCode(error, 'task_not_found') ? new LinkRefused('not_yours') : error;
      },
    );
    if (!isOpen(task)) throw new LinkRefused('closed');
    if (task.edition !== claims.edition) throw new LinkRefused('changed');
    // The context may hold what the request's own form marks as sensitive.
    const isSensitive = task.contextForm && hasSensitiveFields(task.contextForm);
    if (isSensitive || !task.actions.includes('complete')) throw new LinkRefused('not_yours');
    return task;
  }

  #wordingFor(person: Pick<KnownPerson, 'locale'> & { timeZone?: string } = { locale: undefined }): Wording {
    const given = knownLocale(person.locale);
    const locale = given && isLocale(given) ? given : 'en';
    const zone = person.timeZone?.trim();
    const translate = translator(this.#deps.settings?.texts ?? new Map(), locale);
    return { locale, timeZone: zone && isTimeZone(zone) ? zone : 'UTC', translate };
  }
}

function callerOf({ tenant, userId }: LinkClaims, person: KnownPerson | undefined): Caller {
  const roles = person?.roles ?? [];
  return { tenant, actor: { kind: 'user', userId }, roles, rights: ['tasks:work'], channel: 'link' };
}

function decideUrlBeside(inboxUrl: string): string {
  const { origin, pathname } = new URL(inboxUrl);
  return `${origin}${pathname.replace(/\/$/, '')}/decide`;
}

/** The person's own vote uses a link up. A reassignment voids it, even if they are among the new assignees. */
async function whyVoid(db: Queryable, claims: LinkClaims): Promise<Reason | undefined> {
  const { tenant, taskId, userId, historyId, expiresAt } = claims;
  const [since] = await db.query<{ now: number; isUsed: boolean | null; isReassigned: boolean | null }>(sql`
    select batonflow.now_v2() as now, bool_or(action in ('voted', 'completed') and user_id = ${userId}) as "isUsed",
           bool_or(action = 'reassigned') as "isReassigned"
      from batonflow.workflow_task_history
     where tenant = ${tenant} and task_id = ${taskId} and history_id > ${historyId}`);
  if (!since || since.now >= expiresAt) return 'expired';
  if (since.isUsed) return 'used';
  return since.isReassigned ? 'changed' : undefined;
}
