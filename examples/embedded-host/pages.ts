import { html } from 'hono/html';
import { type Colleague, people } from './people.ts';

type Html = ReturnType<typeof html>;

const page = (title: string, body: Html): Html => html`<!doctype html>
  <html lang="en">
    <head>
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <title>${title} · Harbour</title>
      <link rel="icon" href="/static/harbour.svg" />
      <link rel="stylesheet" href="/static/harbour.css" />
    </head>
    <body>${body}</body>
  </html>`;

export const loginPage = (password: string, refusal?: string): Html =>
  page(
    'Sign in',
    html`<main class="login card">
      <h1>Sign in to Harbour</h1>
      ${refusal && html`<p role="alert">${refusal}</p>`}
      <form method="post" action="/login">
        <label>User name <input name="user" autocomplete="username" required /></label>
        <label>Password <input name="password" type="password" autocomplete="current-password" required /></label>
        <button>Sign in</button>
      </form>
      <p>Try ${people.map(({ userId }) => userId).join(', ')}. The password is “${password}”.</p>
    </main>`,
  );

/** A React screen: see browser/activities.tsx. */
export const activitiesPage = ({ name }: Colleague): Html =>
  page(
    'User activities',
    html`<div id="app" data-name="${name}"></div>
      <script type="module" src="/static/activities.js"></script>`,
  );

/** The administrator's screen: see browser/processes.tsx. */
export const processesPage = ({ name }: Colleague): Html =>
  page(
    'Processes',
    html`<div id="app" data-name="${name}"></div>
      <script type="module" src="/static/processes.js"></script>`,
  );

/** A page that the server renders. The elements need one script tag, and know the person by the cookie. */
export const billingPage = ({ name }: Colleague): Html =>
  page(
    'Billing',
    html`<header>
        <strong>Harbour</strong>
        <nav>
          <a href="/activities">Activities <batonflow-badge></batonflow-badge></a>
          <a href="/billing" aria-current="page">Billing</a>
          <a href="/processes">Processes</a>
        </nav>
        <form method="post" action="/logout">${name} <button>Sign out</button></form>
      </header>
      <main>
        <h1>Billing</h1>
        <div class="columns">
          <section class="card">
            <h2>Credit notes to approve</h2>
            <batonflow-inbox view="actionable done" task-type="credit"></batonflow-inbox>
          </section>
          <section class="card">
            <h2>Unpaid invoices</h2>
            <ul>
              <li>Kestrel Logistics <small>$8,450.00 · due in 4 days</small></li>
              <li>Brightwater School <small>$12,900.00 · due in 3 weeks</small></li>
            </ul>
          </section>
        </div>
      </main>
      <script type="module" src="/workflows/embed/element.js"></script>
      <script type="module" src="/static/billing.js"></script>`,
  );
