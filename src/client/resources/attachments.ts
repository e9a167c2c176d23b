import type * as attachments from '../../tasks/attachments/attachment.ts';
import { readProblem, unreachable } from '../api-error.ts';
import { createCall, pathOf } from '../call.ts';
import type { Transport } from '../transport.ts';
import type { Sent } from '../types.ts';

export type Attachment = Sent<attachments.Attachment>;

export interface Upload {
  /** As in `lines[2].receipt`, or the keys of that path. A reply's file has none. */
  field?: string | readonly (string | number)[];
  name: string;
  body: Blob;
  /** The body's own unless set. */
  type?: string;
  /** Called with the fraction that has been sent, from 0 to 1. It works only in a browser. */
  onProgress?(share: number): void;
  /** Ends the upload, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** For a file that a request or an earlier task's answer passed on: the task whose context names it. */
type Via = { taskId?: string };

/** As `session.attachments`. A file is named by its reference or by its id. */
export interface AttachmentsClient {
  upload(taskId: string, upload: Upload): Promise<Attachment>;
  list(taskId: string): Promise<Attachment[]>;
  get(reference: string, options?: Via): Promise<Attachment>;
  download(reference: string, options?: Via): Promise<Response>;
  remove(reference: string): Promise<void>;
}

export function attachmentsClient(transport: Transport): AttachmentsClient {
  const call = createCall(transport);
  const idOf = (reference: string): string => reference.replace(/^attachment:/, '');
  return {
    upload: (taskId, upload) =>
      sendFile(transport, pathOf('PUT /tasks/{taskId}/attachments', taskId), upload),
    list: async (taskId) => (await call('GET /tasks/{taskId}/attachments', taskId)).items,
    get: (reference, options) => call('GET /attachments/{id}', idOf(reference), options),
    download: (reference, query) =>
      transport.open(pathOf('GET /attachments/{id}/content', idOf(reference)), { query }),
    remove: (reference) => call('POST /attachments/{id}/remove', idOf(reference)),
  };
}

/** `scope` is added to the query. */
export async function sendFile(
  transport: Transport,
  target: string,
  upload: Upload,
  scope?: object,
): Promise<Attachment> {
  const response = await put(transport, target, upload, scope);
  return response.json().catch(() => Promise.reject(unreachable())) as Promise<Attachment>;
}

/** The part of XMLHttpRequest that is used. This file also compiles without the browser's types. */
interface BrowserRequest extends EventTarget {
  upload: { onprogress(event: { loaded: number; total: number }): void };
  withCredentials: boolean;
  status: number;
  responseText: string;
  open(method: string, url: string): void;
  setRequestHeader(name: string, value: string): void;
  send(body: Blob): void;
  abort(): void;
}

/** `fetch` does not report how much of a body it has sent, so a browser uses XMLHttpRequest. */
async function put(transport: Transport, target: string, upload: Upload, scope?: object): Promise<Response> {
  const { field, name, body, type = body.type, onProgress, signal } = upload;
  const query = { ...scope, field, name };
  const typed = { 'content-type': type || 'application/octet-stream' };
  const { XMLHttpRequest } = globalThis as { XMLHttpRequest?: new () => unknown };
  if (!XMLHttpRequest || !onProgress) {
    return transport
      .open(target, { method: 'PUT', query, body, headers: typed, signal })
      .catch((error: unknown) => Promise.reject(signal?.aborted ? signal.reason : error));
  }

  const headers = { ...(await transport.headers()), ...typed };
  signal?.throwIfAborted();
  const request = new XMLHttpRequest() as BrowserRequest;
  const abort = (): void => request.abort();
  request.open('PUT', transport.urlOf(target, query));
  request.withCredentials = transport.credentials === 'include';
  for (const [header, value] of Object.entries(headers)) request.setRequestHeader(header, value);
  request.upload.onprogress = ({ loaded, total }) => onProgress(total > 0 ? loaded / total : 0);
  signal?.addEventListener('abort', abort);
  await new Promise((resolve) => {
    request.addEventListener('loadend', resolve);
    request.send(body);
  });
  signal?.removeEventListener('abort', abort);
  signal?.throwIfAborted();
  if (request.status === 0) throw unreachable();
  const response = new Response(request.responseText || null, { status: request.status });
  if (!response.ok) throw await readProblem(response);
  return response;
}
