import { randomUUID } from 'node:crypto';
import { Hono } from 'hono';
import { deleteCookie, setCookie } from 'hono/cookie';
import { csrf } from 'hono/csrf';
import { parse } from 'hono/utils/cookie';
import { loginPage } from './pages.ts';
import { type Colleague, findPerson } from './people.ts';

// The product's own login, of which Batonflow knows nothing. It is for trying the example, and for nothing else.

const password = 'harbour';
const sessions = new Map<string, Colleague>();

const sessionIdOf = ({ headers }: Request): string => parse(headers.get('cookie') ?? '').harbour ?? '';

export const signedIn = (request: Request): Colleague | undefined => sessions.get(sessionIdOf(request));

export const login: Hono = new Hono()
  .get('/login', (exchange) => exchange.html(loginPage(password)))
  .post('/login', csrf(), async (exchange) => {
    const form = await exchange.req.parseBody();
    const person = findPerson(String(form.user).trim().toLowerCase());
    if (!person || form.password !== password)
      return exchange.html(loginPage(password, 'That name and password do not match.'), 401);
    const sessionId = randomUUID();
    sessions.set(sessionId, person);
    setCookie(exchange, 'harbour', sessionId, { httpOnly: true, sameSite: 'Lax' });
    return exchange.redirect('/activities', 303);
  })
  .post('/logout', csrf(), (exchange) => {
    sessions.delete(sessionIdOf(exchange.req.raw));
    deleteCookie(exchange, 'harbour');
    return exchange.redirect('/login', 303);
  });
