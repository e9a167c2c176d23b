// What "npm start" serves. "batonflow dev" and the tests never read it.
// Each setting is explained in node_modules/batonflow/docs/operate/production.md.
import { defineConfig, directoryOf } from 'batonflow';
import config from './batonflow.config.ts';

function env(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`Set the environment variable ${name}.`);
  return value;
}

export default defineConfig({
  ...config,
  database: env('DATABASE_URL'),
  http: {
    oidc: {
      issuer: env('OIDC_ISSUER'),
      clientId: env('OIDC_CLIENT_ID'),
      clientSecret: env('OIDC_CLIENT_SECRET'),
      publicUrl: env('PUBLIC_URL'),
      cookieSecret: env('COOKIE_SECRET'),
      tenant: 'acme',
      rights: ['tasks:work', 'runs:start'],
      rightsByRole: { operator: ['runs:operate', 'tasks:admin'] },
    },
  },
  // Who may sign in, their managers and roles, and where their mail goes. A userId is the provider's claim "sub".
  directory: directoryOf([
    { tenant: 'acme', userId: 'erin', name: 'Erin', email: 'erin@example.com', manager: 'ann' },
    { tenant: 'acme', userId: 'ann', name: 'Ann', email: 'ann@example.com' },
    { tenant: 'acme', userId: 'fay', name: 'Fay', email: 'fay@example.com', roles: ['finance'] },
    { tenant: 'acme', userId: 'olga', name: 'Olga', email: 'olga@example.com', roles: ['operator'] },
  ]),
  notifications: {
    inboxUrl: env('PUBLIC_URL'),
    email: { smtp: env('SMTP_URL'), from: env('MAIL_FROM') },
  },
});
