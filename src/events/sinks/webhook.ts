import { Webhook } from 'standardwebhooks';
import type { WebhookSettings } from '../options.ts';
import type { Sink } from './sink.ts';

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
      if (!response.ok) throw new Error(`The webhook answered ${response.status} to the event ${event.id}.`);
    },
  };
}
