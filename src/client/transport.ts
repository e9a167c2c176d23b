import { readProblem, unreachable } from './api-error.ts';

export interface ClientOptions {
  /** Where the handler is mounted, ending in a slash. In a browser it may be relative. */
  baseUrl: string;
  headers?: Record<string, string>;
}

type Query = Record<string, string | boolean | readonly string[] | null | undefined>;

/** Every method rejects with an ApiError. */
export interface Transport {
  open(path: string, init?: RequestInit): Promise<Response>;
  get<Body>(path: string, query?: Query): Promise<Body>;
  post<Body = void>(path: string, body?: object): Promise<Body>;
}

const timeoutMs = 30_000;

export function createTransport({ baseUrl, headers }: ClientOptions): Transport {
  async function open(path: string, init: RequestInit = {}): Promise<Response> {
    const request = {
      ...init,
      headers: { ...headers, ...(init.body ? { 'content-type': 'application/json' } : {}) },
    };
    const response = await fetch(baseUrl + path, request).catch(throwUnreachable);
    if (!response.ok) throw await readProblem(response);
    return response;
  }

  async function exchange<Body>(path: string, init?: RequestInit): Promise<Body> {
    const response = await open(path, { ...init, signal: AbortSignal.timeout(timeoutMs) });
    return response
      .text()
      .then((text) => (text === '' ? undefined : JSON.parse(text)))
      .catch(throwUnreachable);
  }

  return {
    open,
    get: (path, query = {}) => exchange(path + toSearch(query)),
    post: (path, body = {}) => exchange(path, { method: 'POST', body: JSON.stringify(body) }),
  };
}

function toSearch(query: Query): string {
  const search = new URLSearchParams();
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) search.append(name, String(value));
  }
  return search.size > 0 ? `?${search}` : '';
}

function throwUnreachable(): never {
  throw unreachable();
}
