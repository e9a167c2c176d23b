import { Hono } from 'hono';
import type { Webhook } from 'standardwebhooks';
import { z } from 'zod';
import { BatonflowError } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import { check } from '../../core/validation.ts';
import { stringify } from '../../database/codec.ts';
import { type Service, serviceSchema } from '../../services/define-service.ts';
import { checkPayload } from '../../services/destination.ts';
import { PermanentError, RetryAfterError } from '../../services/handler-errors.ts';
import { idsOf } from '../../services/operations.ts';
import { problem, toProblem } from '../problems.ts';
import { limitBodyTo, maxBodyBytes, readBody } from '../request.ts';
import { messageSchema, type Secrets, secretsSchema } from './message.ts';

export interface WebhookHandlerOptions {
  /** Whoever holds one of these is trusted with the tenant and the actor of each message. */
  secret: Secrets;
  /** The services that may be reached through it. */
  services: readonly Service[];
  /** Where a handler's errors go, since the sender is not told them. */
  logger: Logger;
}

const optionsSchema = z.strictObject({
  secret: secretsSchema,
  services: z.array(serviceSchema),
  logger: z.custom<Logger>(
    (logger) => typeof Object(logger).error === 'function',
    'must be a logger, such as engine.logger',
  ),
});

/** The receiving end of `httpDestination`, as a fetch handler: it checks the signature and runs the operation's handler. */
export function webhookHandler(options: WebhookHandlerOptions): (request: Request) => Promise<Response> {
  const { secret, services, logger } = check(
    optionsSchema,
    options,
    'invalid_configuration',
    'The options object of webhookHandler',
  );
  const operations = new Map(
    services
      .flatMap((service) => Object.values(service))
      .flatMap((each) => idsOf(each).map((id) => [id, each])),
  );
  const app = new Hono()
    .post('*', limitBodyTo(maxBodyBytes), async (context) => {
      const [text, received] = [await context.req.text(), context.req.header()];
      if (!secret.some((verifier) => isSigned(verifier, text, received))) {
        throw new BatonflowError('unauthenticated', 'The signature is missing, wrong or too old.');
      }
      const { type, data, timestamp, ...metadata } = await readBody(context, messageSchema);
      const operation = operations.get(type);
      if (!operation?.handle)
        throw new BatonflowError('route_not_found', `There is no operation "${type}" here.`);
      const delivery = {
        ...metadata,
        idempotencyKey: received['webhook-id'] as string,
        signal: context.req.raw.signal,
      };
      const payload = await checkPayload(operation, data);
      try {
        const result = await operation.handle(payload as never, delivery);
        return result === undefined
          ? context.body(null, 204)
          : context.body(stringify(result), 200, { 'content-type': 'application/json' });
      } catch (error) {
        return toErrorResponse(error, logger);
      }
    })
    .onError((error) => toProblem(error, logger));
  return async (request) => app.fetch(request);
}

function isSigned(verifier: Webhook, text: string, headers: Record<string, string>): boolean {
  try {
    verifier.verify(text, headers, { jsonParse: false });
    return true;
  } catch {
    return false;
  }
}

/** Responds so that the sender's relay does what it would have done had it run the handler itself. */
function toErrorResponse(error: unknown, logger: Logger): Response {
  if (error instanceof PermanentError) return problem(422, { code: error.code, detail: error.message });
  if (error instanceof RetryAfterError) {
    // Zero leaves the delay to the sender, and still distinguishes this from an outage.
    const headers = { 'retry-after': String(Math.ceil((error.delayMs ?? 0) / 1000)) };
    return problem(error.uncertain ? 503 : 429, { code: error.code, detail: error.message }, headers);
  }
  logger.error({ err: error }, 'A webhook handler failed');
  return problem(500, { code: 'internal_error', detail: "The handler failed. The service's log says why." });
}
