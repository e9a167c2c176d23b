import { Webhook } from 'standardwebhooks';
import { retryAfterMs } from '../../core/retry-after.ts';
import { RetryAfterError } from '../../services/handler-errors.ts';
import type { WebhookSettings } from '../options.ts';
import type { Sink } from './sink.ts';

const waits = { minMs: 1000, maxMs: 3_600_000 };

/** Posts each event in the structured mode of CloudEvents, signed as a Standard Webhook. */
export function webhookSink({ url, secret }: WebhookSettings): Sink {
  const signers = secret.map((each) => new Webhook(each));
  return {
    async publish(event, { signal }) {
      // The receiver compares this with its own wall clock, so it is not the database's time.
      const sentAt = new Date();
      const body = JSON.stringify(event);
      const response = await fetch(url, {
        method: 'POST',
        redirect: 'manual',
        signal,
        body,
        headers: {
          'content-type': 'application/cloudevents+json; charset=utf-8',
          'webhook-id': event.id,
          'webhook-timestamp': String(Math.floor(sentAt.getTime() / 1000)),
          'webhook-signature': signers.map((signer) => signer.sign(event.id, sentAt, body)).join(' '),
        },
      });
      await response.body?.cancel();
      const { ok, status, headers } = response;
      if (ok) return;
      const delayMs = retryAfterMs({ asked: headers.get('retry-after'), date: headers.get('date') }, waits);
      throw new RetryAfterError(`The webhook answered ${status} to the event ${event.id}.`, delayMs);
    },
  };
}
