import { Hono } from 'hono';
import { z } from 'zod';
import { oneOrMany } from '../core/paging.ts';
import { check } from '../core/validation.ts';
import type { PeopleApi } from '../people/api.ts';
import { type Authenticated, type Exchange, readBody, readFilter, reply, sessionWith } from './exchange.ts';

const lookupSchema = z.union(
  [
    z.strictObject({ userId: oneOrMany(z.string()) }),
    z.strictObject({ role: z.string() }),
    z.strictObject({ search: z.string() }),
  ],
  'must have one of userId, role and search',
);

const peopleOf = (exchange: Exchange): PeopleApi => sessionWith(exchange, 'tasks:work', 'tasks:admin').people;

function lookUp(exchange: Exchange): ReturnType<PeopleApi['find']> {
  const lookup = check(lookupSchema, readFilter(exchange), 'invalid_argument', 'The query');
  if ('role' in lookup) return peopleOf(exchange).holdersOf(lookup.role);
  if ('search' in lookup) return peopleOf(exchange).search(lookup.search);
  return sessionWith(exchange, 'tasks:work', 'tasks:admin', 'runs:start', 'runs:operate').people.find(
    lookup.userId,
  );
}

export function peopleRoutes(): Hono<Authenticated> {
  return new Hono<Authenticated>()
    .get('/', async (exchange) => reply(exchange, { items: await lookUp(exchange) }))
    .get('/:userId/absence', async (exchange) =>
      reply(exchange, await peopleOf(exchange).getAbsence(exchange.req.param())),
    )
    .post('/:userId/absence', async (exchange) => {
      const people = peopleOf(exchange);
      return reply(
        exchange,
        await people.setAbsence(await readBody(exchange, z.any()), exchange.req.param()),
      );
    })
    .delete('/:userId/absence', async (exchange) => {
      await peopleOf(exchange).clearAbsence(exchange.req.param());
      return exchange.body(null, 204);
    });
}
