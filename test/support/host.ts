import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { startSite } from './site.ts';

/** A page on another origin than the handler's, with the element's script tag and a strict policy. `pages` has more files, by path. */
export async function startHost({ body, css = '', script = '', pages = {}, handler, cors, ...options }) {
  const server = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  const site = await startSite({ handler: { ...handler, cors: { origins: [origin], ...cors } }, ...options });
  const html = `<!doctype html><html lang="en"><title>Host</title>
    <meta name="viewport" content="width=device-width"><link rel="stylesheet" href="host.css">
    <main><h1>Host</h1>${body}</main>
    <script src="host.js"></script><script type="module" src="${site.url}embed/element.js"></script>`;
  const files = {
    '/': ['html', html],
    '/host.css': ['css', css],
    '/host.js': ['javascript', script],
    ...pages,
  };
  server.on('request', ({ url }, response) => {
    const [type, text] = files[url.split('?')[0]] ?? ['plain', ''];
    response.setHeader('content-security-policy', `default-src 'self' ${site.url}`);
    response.setHeader('content-type', `text/${type}`).end(text);
  });
  return Object.assign(site, { origin });
}
