import { Hono } from 'hono';
import { z } from 'zod';
import { type Run, runNotFound } from '../runs/run.ts';
import {
  type Authenticated,
  type Exchange,
  hasRight,
  readBody,
  readFilter,
  reply,
  sessionWith,
} from './exchange.ts';

const startSchema = z.strictObject({
  workflow: z.string(),
  input: z.unknown().optional(),
  idempotencyKey: z.string().optional(),
});
const signalSchema = z.strictObject({
  name: z.string(),
  payload: z.unknown().optional(),
  dedupKey: z.string().optional(),
  branch: z.string().optional(),
});
const repairSchema = z.strictObject({ reason: z.string().optional() });

/** A starter follows their own run, but its data and errors may hold what others answered. */
function shown(exchange: Exchange, run: Run): object {
  if (hasRight(exchange, 'runs:operate')) return run;
  if (run.startedBy.userId !== exchange.var.caller.actor.userId) throw runNotFound(run.runId);
  const { data, waitingFor, error, deadLetters, ...own } = run;
  return own;
}

export function runRoutes(): Hono<Authenticated> {
  const routes = new Hono<Authenticated>()
    .post('/', async (exchange) => {
      const { runs } = sessionWith(exchange, 'runs:start');
      const {
        workflow,
        input,
        idempotencyKey = exchange.req.header('idempotency-key'),
      } = await readBody(exchange, startSchema);
      const started = await runs.start(workflow, input, { idempotencyKey });
      return reply(exchange, started, started.duplicate ? 200 : 201);
    })
    .get('/', async (exchange) => {
      const { userId } = exchange.var.caller.actor;
      const filter = {
        startedBy: hasRight(exchange, 'runs:operate') ? undefined : userId,
        ...readFilter(exchange),
      };
      const { runs } =
        filter.startedBy === userId
          ? sessionWith(exchange, 'runs:start', 'runs:operate')
          : sessionWith(exchange, 'runs:operate');
      return reply(exchange, await runs.list(filter));
    })
    .get('/:runId', async (exchange) => {
      const { runs } = sessionWith(exchange, 'runs:start', 'runs:operate');
      return reply(exchange, shown(exchange, await runs.get(exchange.req.param('runId'))));
    })
    .get('/:runId/history', async (exchange) => {
      const { runs } = sessionWith(exchange, 'runs:operate');
      return reply(exchange, await runs.history(exchange.req.param('runId'), readFilter(exchange)));
    })
    .get('/:runId/signals', async (exchange) => {
      const { runs } = sessionWith(exchange, 'runs:operate');
      return reply(exchange, await runs.signals(exchange.req.param('runId'), readFilter(exchange)));
    })
    .post('/:runId/signals', async (exchange) => {
      const { runs } = sessionWith(exchange, 'runs:signal', 'runs:operate');
      const {
        name,
        payload,
        branch,
        dedupKey = exchange.req.header('idempotency-key'),
      } = await readBody(exchange, signalSchema);
      return reply(
        exchange,
        await runs.signal(exchange.req.param('runId'), name, payload, { dedupKey, branch }),
        202,
      );
    });
  for (const repair of ['cancel', 'terminate', 'retry'] as const) {
    routes.post(`/:runId/${repair}`, async (exchange) => {
      const { runs } = sessionWith(exchange, 'runs:operate');
      await runs[repair](exchange.req.param('runId'), await readBody(exchange, repairSchema));
      return exchange.body(null, repair === 'terminate' ? 204 : 202);
    });
  }
  return routes;
}
