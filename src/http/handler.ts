import { Hono } from 'hono';
import { BatonflowError } from '../core/errors.ts';
import type { Engine } from '../engine/engine.ts';
import { createIdentify, requireAuthentication } from './auth/authenticate.ts';
import { createSignIn } from './auth/oidc/sign-in.ts';
import { allowOrigins, requireJson, securityHeaders } from './browser-security.ts';
import { decideRoutes } from './decide/routes.ts';
import { approvalPolicyHandlers } from './handlers/approval-policies.ts';
import { askHandlers } from './handlers/asks.ts';
import { attachmentHandlers } from './handlers/attachments.ts';
import { streamChanges } from './handlers/changes.ts';
import { definitionHandlers } from './handlers/definitions.ts';
import { designerHandlers } from './handlers/designer.ts';
import { generalHandlers } from './handlers/general.ts';
import { intakeHandlers } from './handlers/intake.ts';
import { peopleHandlers } from './handlers/people.ts';
import { requestHandlers } from './handlers/requests.ts';
import { restartHandlers } from './handlers/restarts.ts';
import { runHandlers } from './handlers/runs.ts';
import { taskHandlers } from './handlers/tasks.ts';
import { trialHandlers } from './handlers/trials.ts';
import { workflowHandlers } from './handlers/workflows.ts';
import { pageRoutes } from './inbox-page.ts';
import { type HandlerOptions, readHandlerOptions } from './options.ts';
import { embedRoutes } from './packed-files.ts';
import { toProblem } from './problems.ts';
import { type Authenticated, limitBodyTo } from './request.ts';
import { apiRoutes } from './router.ts';
import { Throttle } from './throttle.ts';

/**
 * The API under `/v1` and the inbox page, as a fetch handler. Everything needs authentication, except for the scripts
 * under `/embed`, the sign-in routes, and `/decide`, which takes a signed link.
 */
export function createHandler(
  engine: Engine,
  options: HandlerOptions,
): (request: Request, bindings?: unknown) => Promise<Response> {
  const settings = readHandlerOptions(options);
  const { basePath, page, cors, oidc, limits } = settings;
  const { logger } = engine;
  const root = basePath.replace(/\/$/, '');
  const throttle = new Throttle(limits);
  const signIn = oidc && createSignIn(oidc, { engine, title: page.title ?? 'Batonflow', throttle });
  const identify = createIdentify(engine, settings, signIn);
  const limitBody = limitBodyTo(limits.maxBodyBytes);
  const secure = securityHeaders(settings);
  const api = apiRoutes({
    ...runHandlers,
    ...askHandlers,
    ...restartHandlers,
    ...taskHandlers,
    ...requestHandlers,
    ...attachmentHandlers,
    ...intakeHandlers,
    ...peopleHandlers,
    ...definitionHandlers,
    ...designerHandlers,
    ...trialHandlers,
    ...approvalPolicyHandlers,
    ...workflowHandlers(engine.workflows),
    ...generalHandlers(root, { hasDirectory: engine.hasDirectory, canSignOut: signIn !== undefined }),
    watchChanges: (_, { context }) => streamChanges(context, identify, throttle, logger),
  });
  const app = new Hono<Authenticated>({ strict: false })
    .basePath(root)
    .route('/embed', embedRoutes())
    .route('/auth', signIn?.routes ?? new Hono())
    .route('/decide', decideRoutes(engine, throttle))
    .use(allowOrigins(cors))
    .use(requireAuthentication(identify, settings, throttle))
    .post('*', requireJson, limitBody)
    .route('/', api)
    .route('/', pageRoutes(page))
    .notFound(() => toProblem(new BatonflowError('route_not_found', 'There is no such route.'), logger))
    .onError((error, context) => {
      const wantsPage = context.req.method === 'GET' && context.req.path.replace(/\/$/, '') === root;
      if (signIn && wantsPage) return signIn.answerPage(error, context);
      return toProblem(error, logger, { tenant: context.var.caller?.tenant, path: context.req.path });
    });
  // @hono/node-server passes the socket in `bindings`.
  return async (request, bindings) => secure(await app.fetch(request, bindings as object));
}
