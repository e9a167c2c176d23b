import { replaceEqualDeep } from '@tanstack/react-query';
import { ApiError, hasCode } from '../../client/api-error.ts';
import { type Client, createClient } from '../../client/client.ts';
import type { Me } from '../../client/types.ts';
import { Store } from '../common/store.ts';
import { openSessionChannel, type SessionChannel } from './end-session.ts';
import { TokenCache } from './token.ts';

export interface ApiConnection {
  baseUrl: string;
  credentials?: 'same-origin' | 'include';
  headers?: Record<string, string>;
  token?: () => string | Promise<string>;
  /** Who is signed in, if the page has already asked. */
  firstCheck?: Promise<Me>;
}

export interface SignedInUser {
  /** The tenant and the user id. */
  key: string;
  me: Me;
  /** The server rejects this client's calls once the credentials belong to someone else. */
  client: Client;
}

export interface SessionState {
  /** An `expired` session resumes when the same user signs in again. An `ended` one never does. */
  status: 'unknown' | 'active' | 'expired' | 'ended';
  person?: SignedInUser;
  /** Why the status is `unknown`. */
  error?: Error;
}

const retryMs = 10_000;

/** Tracks who is signed in. The host's cookie or token can expire, or change to another user, at any time. */
export class SessionTracker extends Store<SessionState> {
  readonly #connection: ApiConnection;
  readonly #token: TokenCache | undefined;
  readonly #onPersonChange: () => void;

  #channel?: SessionChannel;
  /** The check of a new token, while it is under way. */
  #tokenCheck?: Promise<void>;

  /** Requests are numbered, so that a late response does not override a newer one. */
  #lastRequest = 0;
  #newestReply = 0;
  #activeSince = 0;
  #refusedAt = -Infinity;

  constructor(connection: ApiConnection, onPersonChange: () => void) {
    super({ status: 'unknown' });
    this.#connection = connection;
    this.#token = connection.token && new TokenCache(connection.token);
    this.#onPersonChange = onPersonChange;
  }

  /** Returns a function that stops it. */
  start(): () => void {
    const listening = new AbortController();
    const { signal } = listening;
    // A token outlives the session that issued it, so only a new one shows who is signed in.
    const checkWithNewToken = (): void => {
      this.#token?.forget();
      const checked: Promise<void> = this.check().finally(() => {
        if (this.#tokenCheck === checked) this.#tokenCheck = undefined;
      });
      if (this.#token) this.#tokenCheck = checked;
    };
    const checkIfShown = (): void => void (document.hidden || checkWithNewToken());
    addEventListener('focus', checkIfShown, { signal });
    document.addEventListener('visibilitychange', checkIfShown, { signal });
    const timer = setInterval(() => this.read().status === 'active' || checkIfShown(), retryMs);
    const channel = openSessionChannel({
      'signed-in': checkWithNewToken,
      'signed-out': () => this.#set({ status: 'ended' }),
    });
    this.#channel = channel;
    void this.check();
    return () => {
      listening.abort();
      clearInterval(timer);
      channel.close();
      this.#channel = undefined;
    };
  }

  readonly check = async (): Promise<void> => {
    const request = ++this.#lastRequest;
    const asked = request === 1 ? this.#connection.firstCheck : undefined;
    const reply = await (asked ?? this.#send(this.#createClient().me)).catch((error: Error) => error);
    const { status, person } = this.read();
    if (status === 'ended' || request < this.#newestReply) return;
    if (reply instanceof Error && !hasCode(reply, 'unauthenticated')) {
      if (status === 'unknown') this.#set({ status, error: reply });
      return;
    }
    this.#newestReply = request;
    if (reply instanceof Error) this.#set({ status: 'expired', person });
    else this.#activate(reply);
  };

  #activate(me: Me): void {
    const { status, person: previous } = this.read();
    const key = [me.tenant, me.userId ?? ''].map(encodeURIComponent).join('/');
    const isSame = previous?.key === key;
    if (previous && !isSame) this.#onPersonChange();
    if (status !== 'active' || !isSame) {
      this.#activeSince = this.#lastRequest;
      this.#channel?.postMessage('signed-in');
    }
    const person = isSame
      ? { ...previous, me: replaceEqualDeep(previous.me, me) }
      : { key, me, client: this.#clientOf(key) };
    this.#set({ status: 'active', person });
  }

  #clientOf(key: string): Client {
    return aroundCalls(this.#createClient({ 'batonflow-expected-user': key }), async (call) => {
      // A new token may be someone else's, and this person's calls must not go out with it.
      while (this.#tokenCheck) await this.#tokenCheck;
      if (this.read().person?.key !== key)
        throw new ApiError('unauthenticated', 'Someone else has signed in.');
      const request = ++this.#lastRequest;
      return this.#send(call).catch((error: unknown) => {
        if (hasCode(error, 'unauthenticated') && request > this.#activeSince) this.#expire(key);
        throw error;
      });
    });
  }

  #expire(key: string): void {
    const { status, person } = this.read();
    if (status !== 'active' || person?.key !== key) return;
    this.#newestReply = ++this.#lastRequest;
    this.#set({ status: 'expired', person });
    // Another user may have signed in. Throttled, so that a proxy that rejects only some routes causes no flicker.
    if (performance.now() - this.#refusedAt > retryMs) void this.check();
    this.#refusedAt = performance.now();
  }

  async #send<Result>(call: () => Promise<Result>): Promise<Result> {
    if (this.read().status === 'ended') throw new ApiError('unauthenticated', 'The person has signed out.');
    return this.#token ? this.#token.withRenewal(call) : call();
  }

  #createClient(more?: Record<string, string>): Client {
    const { baseUrl, credentials, headers } = this.#connection;
    const token = this.#token;
    return createClient({
      baseUrl,
      headers: { ...headers, ...more },
      ...(token ? { credentials: 'omit', token: () => token.get() } : { credentials }),
    });
  }

  #set(state: SessionState): void {
    const { status, person, error } = this.read();
    if (state.status === status && state.person?.me === person?.me && state.error === error) return;
    this.publish(state);
  }
}

/** Wraps every method of a client, recursively. They all return promises. */
function aroundCalls<Api extends object>(
  api: Api,
  around: (call: () => Promise<unknown>) => Promise<unknown>,
): Api {
  const members = Object.entries(api).map(([name, member]) => {
    if (typeof member === 'function') return [name, (...given: unknown[]) => around(() => member(...given))];
    return [name, member && typeof member === 'object' ? aroundCalls(member, around) : member];
  });
  return Object.fromEntries(members);
}
