import { type Context, Hono } from 'hono';
import { BatonflowError, hasCode } from '../../../core/errors.ts';
import type { Identity } from '../../../core/identity.ts';
import type { Logger } from '../../../core/logger.ts';
import { RateLimited } from '../../problems.ts';
import type { Throttle } from '../../throttle.ts';
import { identityFrom } from '../claims.ts';
import { refuseOtherSites } from '../csrf.ts';
import type { OidcSettings } from '../options.ts';
import { SealedCookies } from './cookies.ts';
import { type Notice, showNotice } from './pages.ts';
import type { Challenge, Provider } from './provider.ts';

export interface SignIn {
  /** Mounted under `/auth`, before authentication. */
  routes: Hono;
  identityOf(exchange: Context): Promise<Identity | undefined>;
  /** Answers a request for the page that has no session. */
  invite(exchange: Context): Promise<Response>;
}

interface SessionCookie {
  identity: Identity;
  /** Some providers want it back at sign-out. */
  idToken?: string;
}

type LoginCookie = Challenge & { place: string };

const loginLifetimeMs = 15 * 60_000;
// Each tab that signs in has a cookie of its own, and together they must fit in a request.
const maxOpenLogins = 4;
const maxPlaceLength = 1000;
const loginName = /^login-[\w-]{1,12}$/;

export function createSignIn(
  settings: OidcSettings,
  { title, throttle, logger }: { title: string; throttle: Throttle; logger: Logger },
): SignIn {
  const { publicUrl, sessionLifetime } = settings;
  const [loginUrl, signedOutUrl] = [`${publicUrl}auth/login`, `${publicUrl}auth/signed-out`];
  const cookies = new SealedCookies(settings);
  let loading: Promise<Provider> | undefined;
  const provider = (): Promise<Provider> =>
    (loading ??= import('./provider.ts').then(({ Provider }) => new Provider(settings)));
  const show = (exchange: Context, notice: Notice): Promise<Response> => showNotice(exchange, title, notice);
  const cookieFor = (state: string): string => `login-${state.slice(0, 12)}`;

  async function begin(exchange: Context): Promise<Response> {
    const { url, challenge } = await (await provider()).begin();
    const open = cookies.names(exchange).filter((name) => loginName.test(name));
    for (const name of open.slice(0, 1 - maxOpenLogins)) cookies.remove(exchange, name);
    const login: LoginCookie = { ...challenge, place: placeIn(publicUrl, exchange.req.query('return')) };
    await cookies.write(exchange, cookieFor(challenge.state), login, loginLifetimeMs);
    return exchange.redirect(url);
  }

  async function finish(exchange: Context): Promise<Response> {
    const name = cookieFor(exchange.req.query('state') ?? '');
    const login = loginName.test(name) && (await cookies.read<LoginCookie>(exchange, name));
    if (!login) {
      // The Back button leads here.
      if (await cookies.read(exchange, 'session')) return exchange.redirect(publicUrl, 303);
      throw new BatonflowError(
        'unauthenticated',
        'This sign-in took too long, or began in another browser. It needs cookies.',
      );
    }
    cookies.remove(exchange, name);
    const { claims, idToken } = await (await provider()).finish(new URL(exchange.req.url).search, login);
    const identity = await identityFrom(claims, settings);
    const keep = (session: SessionCookie): Promise<boolean> =>
      cookies.write(exchange, 'session', session, sessionLifetime);
    if ((await keep({ identity, idToken })) || (await keep({ identity })))
      return exchange.redirect(publicUrl + login.place, 303);
    throw new BatonflowError('unauthenticated', 'This account has more roles than a session can hold.');
  }

  async function signOut(exchange: Context): Promise<Response> {
    refuseOtherSites(exchange.req.raw, [new URL(publicUrl).origin]);
    const session = await cookies.read<SessionCookie>(exchange, 'session');
    cookies.remove(exchange, 'session');
    const url = await (await provider()).signOutUrl(signedOutUrl, session?.idToken).catch((err: unknown) => {
      logger.warn({ err }, 'A person was signed out here, but not at the identity provider');
    });
    return exchange.redirect(url ?? signedOutUrl, 303);
  }

  function explain(error: Error, exchange: Context): Promise<Response> {
    const notice = {
      heading: 'That did not work',
      text: error.message,
      link: { label: 'Try again', href: loginUrl },
    };
    if (error instanceof RateLimited) {
      exchange.header('retry-after', String(error.retryAfterSeconds));
      return show(exchange, { ...notice, status: 429 });
    }
    if (hasCode(error, 'unauthenticated', 'forbidden')) {
      logger.warn({ reason: error.message, cause: error.cause }, 'A sign-in or sign-out was refused');
      const text = `${error.message} If this happens again, ask your administrator.`;
      const heading = error.code === 'forbidden' ? notice.heading : 'You could not be signed in';
      return show(exchange, { ...notice, heading, text, status: 403 });
    }
    logger.error({ err: error }, 'A sign-in failed');
    const status = hasCode(error, 'identity_provider_unavailable') ? 503 : 500;
    return show(exchange, { ...notice, status, text: 'Signing in is not available. Try again in a moment.' });
  }

  const link = { label: 'Sign in', href: loginUrl };
  return {
    routes: new Hono()
      .get('/login', begin)
      .get('/callback', (exchange) => throttle.attempt(exchange, () => finish(exchange)))
      .post('/logout', signOut)
      .get('/signed-out', (exchange) =>
        show(exchange, {
          status: 200,
          heading: 'You are signed out',
          text: 'You can close this page.',
          link,
        }),
      )
      .onError(explain),
    identityOf: async (exchange) => (await cookies.read<SessionCookie>(exchange, 'session'))?.identity,
    invite: (exchange) =>
      show(exchange, {
        status: 200,
        heading: 'Signing in',
        text: 'Taking you to your sign-in page.',
        link,
        forwards: true,
      }),
  };
}

/** Only a query and a fragment are kept, so the way back cannot lead off the page. */
function placeIn(publicUrl: string, wanted = ''): string {
  if (!/^[?#]/.test(wanted)) return '';
  const { search, hash } = new URL(wanted, publicUrl);
  return search.length + hash.length > maxPlaceLength ? '' : search + hash;
}
