import { html, raw } from 'hono/html';
import type { Content, DescribedOperation, OpenApiDocument } from '../document.ts';
import { type Markup, prose, renderFields, renderSchema } from './fields.ts';
import { style } from './style.ts';

type Route = DescribedOperation & { method: string; path: string };

const anchorOf = (tag: string): string => tag.toLowerCase().replaceAll(' ', '-');

/** The document as one page without scripts. */
export async function renderReference({
  info,
  servers,
  tags,
  paths,
  components,
}: OpenApiDocument): Promise<string> {
  const base = servers[0]?.url.replace(/\/$/, '');
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, method, path: base + path })),
  );
  const sections = tags.map(
    ({ name }) =>
      html`<h2 id="${anchorOf(name)}">${name}</h2>${routes.filter((route) => route.tags.includes(name)).map(renderRoute)}`,
  );
  const types = Object.entries(components.schemas)
    .sort(([a], [b]) => a.localeCompare(b, 'en'))
    .map(
      ([name, schema]) =>
        html`<h3 id="type-${name}">${name}</h3>${schema.description && html`<p>${prose(schema.description)}</p>`}${renderSchema(schema)}`,
    );
  const links = ['Authentication', ...tags.map(({ name }) => name), 'Types'].map(
    (name) => html`<a href="#${anchorOf(name)}">${name}</a>`,
  );
  return String(
    await html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
        <title>${info.title}</title><link rel="icon" href="data:,"><style>${raw(style)}</style>
      </head>
      <body>
        <nav aria-label="Sections">${links}</nav>
        <main>
          <h1>${info.title}</h1>
          ${info.description.split('\n\n').map((paragraph) => html`<p>${prose(paragraph)}</p>`)}
          <p>A field with <code>?</code> is optional. For tools, there is the <a href="${base}/v1/openapi.json">OpenAPI document</a>.</p>
          <h2 id="authentication">Authentication</h2>
          <p>The host chooses which of these it accepts.</p>
          <ul>${Object.values(components.securitySchemes).map(({ description }) => html`<li>${prose(description)}</li>`)}</ul>
          ${sections}
          <h2 id="types">Types</h2>${types}
        </main>
      </body>
    </html>`,
  );
}

function renderRoute({
  operationId,
  method,
  path,
  summary,
  description,
  parameters,
  requestBody,
  responses,
}: Route): Markup {
  const places = { header: 'Headers', query: 'Query' };
  const given = Object.entries(places).map(([place, title]) => {
    const fields = parameters.filter((parameter) => parameter.in === place);
    return fields.length > 0 && html`<h3>${title}</h3>${renderFields(fields)}`;
  });
  const answers = Object.entries(responses)
    .filter(([status]) => status.startsWith('2'))
    .map(
      ([status, answer]) => html`<h3>${status} ${answer.description}</h3>${renderContent(answer.content)}`,
    );
  return html`<details id="${operationId}">
    <summary><b class="${method}">${method.toUpperCase()}</b><code>${path}</code><span>${summary}</span></summary>
    <div>
      <p>${prose(description)}</p>${given}
      ${requestBody && html`<h3>Body</h3>${renderContent(requestBody.content)}`}${answers}
      <p class="note">Any other answer is a <a href="#type-Problem">Problem</a>.</p>
    </div>
  </details>`;
}

function renderContent(content: Content = {}): Markup[] {
  const entries = Object.entries(content);
  return entries.map(([type, { schema }]) => {
    const isPlain = entries.length === 1 && type === 'application/json';
    const isEmpty = schema?.properties && Object.keys(schema.properties).length === 0;
    const shape = isEmpty ? html`<p class="type">{}</p>` : schema && renderSchema(schema);
    return html`${!isPlain && html`<p class="note">${type}</p>`}${shape}`;
  });
}
