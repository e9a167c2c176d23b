import type { Context, MiddlewareHandler } from 'hono';
import { secretPrefix } from '../../api-keys/api-keys.ts';
import { BatonflowError } from '../../core/errors.ts';
import { type Caller, type Identity, limitedCaller, userCaller } from '../../core/identity.ts';
import type { Engine, Session } from '../../engine/engine.ts';
import { directWorkflowId } from '../../runs/internal-runs.ts';
import { runNotFound } from '../../runs/run.ts';
import type { HandlerSettings } from '../options.ts';
import type { Authenticated } from '../request.ts';
import type { Throttle } from '../throttle.ts';
import { requireKnownPerson } from './access.ts';
import { bearerTokenOf, bearerTokenVerifier } from './bearer.ts';
import type { ServiceIdentity } from './claims.ts';
import { refuseOtherSites } from './csrf.ts';
import type { SignIn } from './oidc/sign-in.ts';

type RequestIdentity = Authenticated['Variables'];

/** Returns who sent the request, or throws. A streaming response calls it again from time to time. */
export type Identify = (context: Context) => Promise<RequestIdentity>;

/** Tries an API key, the host's function, a bearer token and the sign-in cookie, in that order. */
export function createIdentify(
  engine: Engine,
  { authenticate, apiKeys, bearer, oidc }: HandlerSettings,
  signIn: SignIn | undefined,
): Identify {
  const verifyToken = bearer && bearerTokenVerifier(bearer, oidc);
  const actAsPerson = (identity: Identity): RequestIdentity => ({
    caller: userCaller(identity),
    // A stream that identifies its caller again needs none.
    get session() {
      return engine.as(identity, { channel: 'http' });
    },
  });

  async function identifyByKey(secret: string): Promise<RequestIdentity> {
    const key = await engine.apiKeys.verify(secret);
    if (key) return actAsService(engine, key);
    throw new BatonflowError('unauthenticated', 'The API key is unknown, revoked or expired.');
  }

  return async (context) => {
    const token = bearerTokenOf(context.req.raw);
    if (apiKeys && token?.startsWith(secretPrefix)) return identifyByKey(token);
    const identity =
      (await authenticate?.(context.req.raw)) || (token === undefined && (await signIn?.identityOf(context)));
    if (identity) return actAsPerson(identity);
    if (token === undefined || !verifyToken) throw new BatonflowError('unauthenticated', 'Sign in first.');
    const holder = await verifyToken(token);
    if (!('userId' in holder)) return actAsService(engine, holder);
    return actAsPerson({ ...holder, userId: (await requireKnownPerson(engine, holder)).userId });
  };
}

function actAsService(engine: Engine, { tenant, name, rights }: ServiceIdentity): RequestIdentity {
  const session = engine.asService(tenant, name, { rights });
  return {
    caller: limitedCaller(tenant, { kind: 'service', serviceId: name }, rights),
    session: rights.includes('runs:operate') ? session : withOwnRuns(session, name),
  };
}

/** Routes recognise a person's own runs by the user id. A service has none, so its session is restricted here. */
function withOwnRuns(session: Session, serviceId: string): Session {
  const runs: Session['runs'] = {
    ...session.runs,
    async get(...target) {
      const run = await session.runs.get(...target);
      const isOwn = run.startedBy.kind === 'service' && run.startedBy.serviceId === serviceId;
      // A task with no workflow is reached through the task, which knows whether a key or the host asked.
      if (isOwn && run.workflow !== directWorkflowId) return run;
      throw runNotFound(run.runId);
    },
    async list() {
      throw new BatonflowError('forbidden', 'A service needs the right runs:operate to list runs.');
    },
  };
  return Object.create(session, { runs: { value: runs } });
}

/** Identifies the caller, applies the cross-site check and the rate limits, and sets `caller` and `session`. */
export function requireAuthentication(
  identify: Identify,
  { oidc, cors }: HandlerSettings,
  throttle: Throttle,
): MiddlewareHandler<Authenticated> {
  const trustedOrigins = [...cors.origins, ...(oidc ? [new URL(oidc.publicUrl).origin] : [])];
  return async (context, next) => {
    const request = context.req.raw;
    // A request without credentials, or with an expired session, does not count as a failed attempt.
    const { caller, session } = await (request.headers.has('authorization')
      ? throttle.attempt(context, () => identify(context))
      : identify(context));
    if (bearerTokenOf(request) === undefined) refuseOtherSites(request, trustedOrigins);
    refuseOtherPerson(request, caller);
    throttle.request(caller);
    context.set('caller', caller);
    context.set('session', session);
    await next();
  };
}

/** A page that was rendered for one person must not read or write as the next one to sign in. */
function refuseOtherPerson({ headers }: Request, { tenant, actor }: Caller): void {
  const expected = headers.get('batonflow-expected-user');
  if (expected === null || expected === [tenant, actor.userId ?? ''].map(encodeURIComponent).join('/'))
    return;
  throw new BatonflowError(
    'unauthenticated',
    'Someone else is signed in than the header Batonflow-Expected-User names.',
  );
}
