import { Hono } from 'hono';
import { z } from 'zod';
import type { Tasks } from '../tasks/api.ts';
import type { TaskSummary } from '../tasks/task.ts';
import {
  type Authenticated,
  type Exchange,
  hasRight,
  readBody,
  readFilter,
  reply,
  sessionWith,
} from './exchange.ts';

const completionSchema = z.strictObject({ formData: z.unknown() });

const readable = (exchange: Exchange): Tasks => sessionWith(exchange, 'tasks:work', 'tasks:admin').tasks;
const workable = (exchange: Exchange): Tasks => sessionWith(exchange, 'tasks:work').tasks;

/** Seeing a task does not reveal its run. */
function shown(exchange: Exchange, { runId, ...task }: TaskSummary): object {
  const actions = task.actions.filter((action) => action === 'unclaim' || hasRight(exchange, 'tasks:work'));
  return { ...task, actions, runId: hasRight(exchange, 'runs:operate') ? runId : undefined };
}

export function taskRoutes(): Hono<Authenticated> {
  return new Hono<Authenticated>()
    .get('/', async (exchange) => {
      const filter = readFilter(exchange);
      if ('runId' in filter) sessionWith(exchange, 'runs:operate');
      const { items, nextCursor } = await readable(exchange).list(filter);
      return reply(exchange, { items: items.map((task) => shown(exchange, task)), nextCursor });
    })
    .get('/:taskId', async (exchange) =>
      reply(exchange, shown(exchange, await readable(exchange).get(exchange.req.param('taskId')))),
    )
    .get('/:taskId/history', async (exchange) =>
      reply(exchange, await readable(exchange).history(exchange.req.param('taskId'), readFilter(exchange))),
    )
    .post('/:taskId/claim', async (exchange) => {
      await workable(exchange).claim(exchange.req.param('taskId'));
      return exchange.body(null, 204);
    })
    .post('/:taskId/unclaim', async (exchange) => {
      await readable(exchange).unclaim(exchange.req.param('taskId'));
      return exchange.body(null, 204);
    })
    .post('/:taskId/complete', async (exchange) => {
      const tasks = workable(exchange);
      await tasks.complete(
        exchange.req.param('taskId'),
        (await readBody(exchange, completionSchema)).formData,
      );
      return exchange.body(null, 204);
    });
}
