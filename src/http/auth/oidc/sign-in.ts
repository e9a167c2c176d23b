import { type Context, Hono } from 'hono';
import { BatonflowError, hasCode } from '../../../core/errors.ts';
import type { Identity } from '../../../core/identity.ts';
import type { Engine } from '../../../engine/engine.ts';
import { outageCodes, RateLimited } from '../../problems.ts';
import type { Throttle } from '../../throttle.ts';
import { AccessRefused } from '../access.ts';
import { personFromClaims } from '../claims.ts';
import { refuseOtherSites } from '../csrf.ts';
import type { OidcSettings } from '../options.ts';
import { EncryptedCookies } from './cookies.ts';
import { renderSignInPage, type SignInPage } from './pages.ts';
import type { LoginChallenge, OidcProvider } from './provider.ts';
import { BrowserSessions } from './sessions.ts';

export interface SignIn {
  /** Mounted under `/auth`, before authentication. */
  routes: Hono;
  identityOf(context: Context): Promise<Identity | undefined>;
  /** Responds to a failed request for the inbox page with HTML, so that a browser shows no JSON. */
  answerPage(error: Error, context: Context): Promise<Response>;
}

/** `place` is the query and fragment to return to. */
type LoginCookie = LoginChallenge & { place: string };

const loginLifetimeMs = 15 * 60_000;
// Each tab that signs in has a cookie of its own, and together they must fit in a request.
const maxOpenLogins = 4;
const maxReturnToLength = 1000;
const loginName = /^login-[\w-]{1,12}$/;

export function createSignIn(
  settings: OidcSettings,
  { engine, title, throttle }: { engine: Engine; title: string; throttle: Throttle },
): SignIn {
  const { publicUrl, sessionLifetime } = settings;
  const { logger } = engine;
  const [loginUrl, signedOutUrl] = [`${publicUrl}auth/login`, `${publicUrl}auth/signed-out`];
  const cookies = new EncryptedCookies(settings);
  const sessions = new BrowserSessions(engine, cookies, sessionLifetime);
  let loading: Promise<OidcProvider> | undefined;
  const provider = (): Promise<OidcProvider> =>
    (loading ??= import('./provider.ts').then(({ OidcProvider }) => new OidcProvider(settings)));
  const show = (context: Context, page: SignInPage): Promise<Response> =>
    renderSignInPage(context, title, page);
  const cookieFor = (state: string): string => `login-${state.slice(0, 12)}`;

  async function begin(context: Context): Promise<Response> {
    const { url, challenge } = await (await provider()).begin(context.req.query('prompt') === 'login');
    const open = cookies.names(context).filter((name) => loginName.test(name));
    for (const name of open.slice(0, 1 - maxOpenLogins)) cookies.remove(context, name);
    const login: LoginCookie = { ...challenge, place: safeReturnTo(publicUrl, context.req.query('return')) };
    await cookies.write(context, cookieFor(challenge.state), login, loginLifetimeMs);
    return context.redirect(url);
  }

  async function finish(context: Context): Promise<Response> {
    const name = cookieFor(context.req.query('state') ?? '');
    const login = loginName.test(name) && (await cookies.read<LoginCookie>(context, name));
    if (!login) {
      // The Back button leads here.
      if (await sessions.exists(context)) return context.redirect(publicUrl, 303);
      throw new BatonflowError(
        'unauthenticated',
        'This sign-in took too long, or began in another browser. It needs cookies.',
      );
    }
    cookies.remove(context, name);
    const { claims, idToken } = await (await provider()).finish(new URL(context.req.url).search, login);
    await sessions.begin(context, await personFromClaims(claims, settings), idToken);
    return context.redirect(publicUrl + login.place, 303);
  }

  async function signOut(context: Context): Promise<Response> {
    refuseOtherSites(context.req.raw, [new URL(publicUrl).origin]);
    const idToken = await sessions.end(context).catch((err: unknown) => {
      logger.warn({ err }, 'A browser was signed out, but its stored session could not be ended');
      return undefined;
    });
    const href = await (await provider()).signOutUrl(signedOutUrl, idToken).catch((err: unknown) => {
      logger.warn({ err }, 'A person was signed out here, but not at the identity provider');
    });
    if (!href) return context.redirect(signedOutUrl, 303);
    // Not a redirect: with an ID token in it, the address can be longer than a proxy lets a header be.
    return show(context, {
      status: 200,
      heading: 'Signing out',
      text: 'Taking you to your sign-out page.',
      links: [{ label: 'Continue', href }],
      autoFollow: 'plain',
    });
  }

  function showError(error: Error, context: Context, retryUrl: string): Promise<Response> {
    const retry = { label: 'Try again', href: retryUrl };
    const page = { heading: 'That did not work', text: error.message, links: [retry] };
    if (error instanceof RateLimited) {
      context.header('retry-after', String(error.retryAfterSeconds));
      return show(context, { ...page, status: 429 });
    }
    if (!hasCode(error, 'unauthenticated', 'forbidden')) {
      logger.error({ err: error }, 'A sign-in failed');
      const text = 'Signing in is not available. Try again in a moment.';
      return show(context, { ...page, text, status: hasCode(error, ...outageCodes) ? 503 : 500 });
    }
    logger.warn({ reason: error.message, cause: error.cause }, 'A sign-in or sign-out was refused');
    const text = `${error.message} If this happens again, ask your administrator.`;
    if (error.code === 'forbidden') return show(context, { ...page, text, status: 403 });
    return show(context, {
      status: 403,
      heading: 'You could not be signed in',
      text,
      // The provider remembers the account, so trying again alone would never get past a wrong one.
      links: [retry, { label: 'Use another account', href: `${loginUrl}?prompt=login` }],
      ...(error instanceof AccessRefused && {
        text: `${error.reason} If you should have access, ask your administrator.`,
        advice: error.advice,
      }),
    });
  }

  const links = [{ label: 'Sign in', href: loginUrl }];
  return {
    routes: new Hono()
      .get('/login', begin)
      .get('/callback', (context) => throttle.attempt(context, () => finish(context)))
      .post('/logout', signOut)
      .get('/signed-out', (context) =>
        show(context, {
          status: 200,
          heading: 'You are signed out',
          text: 'You can close this page.',
          links,
        }),
      )
      .onError((error, context) => showError(error, context, loginUrl)),
    identityOf: (context) => sessions.identityOf(context),
    answerPage: (error, context) =>
      hasCode(error, 'unauthenticated')
        ? show(context, {
            status: 200,
            heading: 'Signing in',
            text: 'Taking you to your sign-in page.',
            links,
            autoFollow: 'with-return',
          })
        : showError(error, context, publicUrl),
  };
}

/** Only a query and a fragment are kept, so the redirect cannot lead to another page. */
function safeReturnTo(publicUrl: string, wanted = ''): string {
  if (!/^[?#]/.test(wanted)) return '';
  const { search, hash } = new URL(wanted, publicUrl);
  return search.length + hash.length > maxReturnToLength ? '' : search + hash;
}
