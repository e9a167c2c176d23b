/// <reference path="./built-files.d.ts" />

import { gunzipSync } from 'node:zlib';
import { type Context, Hono } from 'hono';
import { getMimeType } from 'hono/utils/mime';
import { BatonflowError } from '../core/errors.ts';
import { accepts } from './compression.ts';

/** A module that the build wrote: each file by its path, as gzip in base64. */
export interface PackedFiles {
  files: ReadonlyMap<string, string>;
  /** Those of the inbox's first load once more, as Brotli in base64. */
  brotliFiles: ReadonlyMap<string, string>;
}

function gzipOf({ files }: PackedFiles, path: string): Buffer<ArrayBuffer> {
  const packed = files.get(path);
  if (packed === undefined) throw new BatonflowError('route_not_found', 'There is no such file.');
  return Buffer.from(packed, 'base64');
}

export function readPacked(files: PackedFiles, path: string): Buffer<ArrayBuffer> {
  return gunzipSync(gzipOf(files, path));
}

export function servePacked(
  context: Context,
  files: PackedFiles,
  path: string,
  headers: Record<string, string> = {},
): Response {
  const { body, encoding } = smallestAccepted(context.req.raw, files, path);
  context.header('vary', 'Accept-Encoding', { append: true });
  return context.body(body, 200, {
    'content-type': getMimeType(path) ?? 'application/octet-stream',
    'content-length': String(body.length),
    ...(encoding && { 'content-encoding': encoding }),
    ...headers,
  });
}

function smallestAccepted(
  request: Request,
  files: PackedFiles,
  path: string,
): { body: Buffer<ArrayBuffer>; encoding?: string } {
  const brotli = files.brotliFiles.get(path);
  if (brotli && accepts(request, 'br')) return { body: Buffer.from(brotli, 'base64'), encoding: 'br' };
  if (accepts(request, 'gzip')) return { body: gzipOf(files, path), encoding: 'gzip' };
  return { body: readPacked(files, path) };
}

/** The scripts of `<batonflow-inbox>` and of the API reference. They hold no data, so any page may load them. */
export function embedRoutes(): Hono {
  return new Hono().get('/:file{[\\w-][\\w.-]*\\.js}', async (context) => {
    const path = context.req.param('file');
    return servePacked(context, await import('#element-files'), path, {
      // Every other file has its content's hash in its name.
      'cache-control': /^(element|api-reference)\.js$/.test(path)
        ? 'no-cache'
        : 'max-age=31536000, immutable',
      'access-control-allow-origin': '*',
      'x-content-type-options': 'nosniff',
    });
  });
}
