import { type Context, Hono } from 'hono';
import { hasCode } from '../../core/errors.ts';
import type { Engine } from '../../engine/engine.ts';
import { type DecisionLink, LinkRefused } from '../../links/links.ts';
import { RateLimited } from '../problems.ts';
import { limitBodyTo, readText } from '../request.ts';
import type { Throttle } from '../throttle.ts';
import { answerFrom, plainFormOf } from './inputs.ts';
import { messagePage, taskPage } from './pages.ts';

type Opened = { Variables: { link?: DecisionLink } };

const maxBodyBytes = 256 * 1024;

const explanations = {
  expired: 'linkExpired',
  closed: 'linkClosed',
  changed: 'linkChanged',
  not_yours: 'linkNotYours',
} as const;

/**
 * The page behind a link in a mail. The token is its only credential, so it needs no check for other sites. It is in
 * the query of a GET and the body of a POST, and so in nothing that is logged here.
 */
export function decideRoutes({ decisionLinks, logger }: Engine, throttle: Throttle): Hono<Opened> {
  async function open(context: Context<Opened>, token: string): Promise<Parameters<typeof taskPage>[0]> {
    const link = await throttle.attempt(context, () => decisionLinks.open(token));
    context.set('link', link);
    throttle.request(link.caller);
    const task = await link.read();
    const [self, requester, other] = await Promise.all(
      [link.caller.actor.userId, task.createdBy, task.actingFor].map((id) =>
        id ? link.nameOf(id) : undefined,
      ),
    );
    return {
      link,
      token,
      task,
      names: { self, requester, other },
      form: plainFormOf(task.form, link.wording.translate),
    };
  }

  function report(err: unknown, link: DecisionLink | undefined): void {
    if (hasCode(err, 'rate_limited', 'payload_too_large', 'invalid_argument')) return;
    logger.error({ err, tenant: link?.caller.tenant }, 'A request for a decision link failed');
  }

  return new Hono<Opened>()
    .get('/', async (context) => taskPage(await open(context, context.req.query('token') ?? '')))
    .post('/', limitBodyTo(maxBodyBytes), async (context) => {
      const posted = new URLSearchParams(await readText(context));
      const shown = await open(context, posted.get('token') ?? '');
      const { link, task, form } = shown;
      const { translate } = link.wording;
      const answer = answerFrom(form, posted);
      const { decision } = form;
      const chosen = decision?.choices.find(({ value }) => value === answer[decision.name]);
      if (decision && !chosen)
        return taskPage(shown, { posted, issues: [{ path: decision.name, message: 'is required' }] });
      try {
        await link.decide(answer);
      } catch (error) {
        if (error instanceof LinkRefused) throw error;
        const isInvalid = hasCode(error, 'invalid_form_data', 'unstorable_value');
        if (!isInvalid) report(error, link);
        // What the person typed is shown again, so that they lose nothing.
        return taskPage(shown, { posted, issues: isInvalid ? error.issues : [] });
      }
      const summary = chosen ? `${task.title}: ${chosen.label}` : task.title;
      return messagePage(link, 200, translate('linkDone'), summary, translate('linkDoneText'));
    })
    .onError(async (error, context) => {
      const { link } = context.var;
      const language = context.req.header('accept-language')?.split(/[,;]/)[0];
      const reader = link ?? { wording: decisionLinks.wordingFor(language), taskUrl: undefined };
      const { translate } = reader.wording;
      if (error instanceof LinkRefused) {
        if (error.reason === 'used') return messagePage(reader, 410, translate('linkUsed'));
        return messagePage(reader, 410, translate('linkRefused'), translate(explanations[error.reason]));
      }
      if (hasCode(error, 'unauthenticated'))
        return messagePage(reader, 404, translate('linkUnknown'), translate('linkUnknownText'));
      report(error, link);
      const isMalformed = hasCode(error, 'payload_too_large', 'invalid_argument');
      const status = error instanceof RateLimited ? 429 : isMalformed ? 400 : 503;
      return messagePage(reader, status, translate('linkUnavailable'), translate('linkRetry'));
    });
}
