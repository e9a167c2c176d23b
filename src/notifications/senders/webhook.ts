import { Webhook } from 'standardwebhooks';
import { signedHeaders } from '../../core/webhooks.ts';
import type { Queryable } from '../../database/sql.ts';
import { markRemoved, readAddress, type WebhookAddress } from '../channels/addresses.ts';
import type { ChannelSettings } from '../channels/options.ts';
import { guardedPost } from './guarded-post.ts';
import { linkTo, linkToRequest } from './render.ts';
import type { Sender } from './sender.ts';

export function webhookSender(db: Queryable, settings: ChannelSettings): Sender {
  return async ({ userId, to, count, tasks, requests }, { tenant, messageId, signal, capture }) => {
    const key = { tenant, userId, addressId: to };
    const stored = await readAddress<WebhookAddress>(db, key);
    if (!stored) return undefined;
    const { address } = stored;
    const sentAt = new Date();
    const linked = tasks.map((task) => ({ ...task, url: linkTo(settings, tenant, task.taskId) }));
    const ofRequests = requests?.map((each) => ({
      ...each,
      url: linkToRequest(settings, tenant, each.runId),
    }));
    const content = { count, tasks: linked, ...(ofRequests && { requests: ofRequests }) };
    if (capture) return capture({ channel: 'webhook', to: address.url, ...content });
    const body = JSON.stringify({
      type: requests ? 'batonflow.requests' : 'batonflow.notifications',
      timestamp: sentAt.toISOString(),
      tenant,
      data: { userId, ...content },
    });
    const failure = await guardedPost(address.url, {
      headers: {
        'content-type': 'application/json',
        ...signedHeaders([new Webhook(address.secret)], messageId, sentAt, body),
      },
      body,
      allowedHosts: settings.allowedHosts,
      signal,
    });
    if (failure?.error.code !== 'http_410') return failure;
    await markRemoved(db, key, stored.encrypted, address.url);
    db.fallbacks.count('address_removed');
    return undefined;
  };
}
