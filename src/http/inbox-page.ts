import { Hono } from 'hono';
import { z } from 'zod';
import type { Identity } from '../core/identity.ts';
import { localeFields } from '../forms/present/viewer.ts';
import type { Person } from '../people/directory.ts';
import { type PackedFiles, readPacked, servePacked } from './packed-files.ts';

/** The look and the texts of the inbox's own page. Anyone can read these. */
export interface PageOptions {
  /** In place of "Batonflow". */
  title?: string;
  /** Replacements by their English text. */
  strings?: Record<string, string | (Partial<Record<Intl.LDMLPluralRule, string>> & { other: string })>;
  /** The browser's unless set. */
  locale?: string;
  /** CSS variables, such as `{ '--batonflow-accent': '#0a7' }`. */
  theme?: Record<`--batonflow-${string}`, string>;
}

/** Someone whom the page offers to sign in as, under `batonflow dev`. */
export interface DemoUser extends Identity, Pick<Person, 'manager' | 'attributes' | 'canAnswer'> {
  name: string;
  title?: string;
  email?: string;
}

export const pageOptionsSchema: z.ZodType<PageOptions> = z.strictObject({
  title: z.string().min(1).max(100).optional(),
  strings: z
    .record(z.string(), z.union([z.string(), z.object({ other: z.string() }).catchall(z.string())]))
    .optional(),
  locale: localeFields.locale,
  theme: z.record(z.templateLiteral(['--batonflow-', z.string()]), z.string()).optional(),
});

// The inbox is built ahead of time, so that a server installs none of its libraries.
const files = (): Promise<PackedFiles> => import('#inbox-files');

const contentSecurityPolicy =
  "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; base-uri 'none'; frame-ancestors 'none'";

/** The inbox's files, which hold no data. They refer to each other and to the API by relative addresses. */
export function pageRoutes(settings: PageOptions): Hono {
  const name = settings.title ?? 'Batonflow';
  const manifest = {
    name,
    short_name: name,
    start_url: './',
    scope: './',
    display: 'standalone',
    background_color: '#ffffff',
    theme_color: settings.theme?.['--batonflow-accent'] ?? '#3b5bdb',
    icons: [192, 512].map((px) => ({ src: `icon-${px}.png`, sizes: `${px}x${px}`, type: 'image/png' })),
  };
  return new Hono()
    .get('/', async (context) => {
      // A redirect that added the slash would never end under a host that removes it, as Next.js does.
      const folder = new URL(context.req.url).pathname.split('/').at(-1);
      const page = readPacked(await files(), 'index.html').toString();
      return context.html(
        folder ? page.replace(/ (?:src|href)="/g, (start) => `${start}./${folder}/`) : page,
        200,
        { 'content-security-policy': contentSecurityPolicy, 'cache-control': 'no-cache' },
      );
    })
    .get('/settings.json', (context) => context.json(settings))
    .get('/manifest.webmanifest', (context) =>
      context.body(JSON.stringify(manifest), 200, { 'content-type': 'application/manifest+json' }),
    )
    .get('/:file{(?:icon-\\d+\\.png|service-worker\\.js)}', async (context) =>
      servePacked(context, await files(), context.req.param('file')),
    )
    .get('/assets/:file{[\\w-][\\w.-]*}', async (context) =>
      servePacked(context, await files(), `assets/${context.req.param('file')}`, {
        'cache-control': 'private, max-age=31536000, immutable',
      }),
    );
}
