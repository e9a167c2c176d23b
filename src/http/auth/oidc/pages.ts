import { createHash } from 'node:crypto';
import type { Context } from 'hono';
import { html, raw } from 'hono/html';
import type { ContentfulStatusCode } from 'hono/utils/http-status';

export interface Notice {
  status: ContentfulStatusCode;
  heading: string;
  text: string;
  link: { label: string; href: string };
  /** Follows the link at once, and hands it the query and the fragment, which only the browser knows. */
  forwards?: boolean;
}

const style = `
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
main { max-width: 28rem; margin: 20vh auto 0; padding: 0 1.5rem; overflow-wrap: anywhere }
h1 { font-size: 1.4rem; margin: 0 }`;

const script = `location.replace(document.links[0].href + '?return=' + encodeURIComponent(location.search + location.hash))`;

const allowed = (source: string): string =>
  `'sha256-${createHash('sha256').update(source).digest('base64')}'`;
const policy = `default-src 'none'; style-src ${allowed(style)}; script-src ${allowed(script)}; base-uri 'none'; frame-ancestors 'none'`;

/** A page for someone who is not signed in, and so cannot load the inbox's files. */
export async function showNotice(exchange: Context, title: string, notice: Notice): Promise<Response> {
  const { status, heading, text, link, forwards } = notice;
  const page = await html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${heading} · ${title}</title>
<style>${raw(style)}</style>
<main><h1>${heading}</h1><p>${text}</p><p><a href="${link.href}">${link.label}</a></p></main>
${forwards ? raw(`<script>${script}</script>`) : ''}
</html>`;
  return exchange.html(page, status, { 'content-security-policy': policy });
}
