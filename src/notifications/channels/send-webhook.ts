import { Webhook } from 'standardwebhooks';
import { signedHeaders } from '../../core/webhooks.ts';
import type { Queryable } from '../../database/types.ts';
import { readAddress, type WebhookAddress } from './addresses.ts';
import { guardedPost } from './guarded-post.ts';
import type { ChannelSettings } from './options.ts';
import type { Sender } from './sender.ts';
import { linkTo } from './wording.ts';

export function webhookSender(db: Queryable, settings: ChannelSettings): Sender {
  return async ({ userId, to, count, tasks }, { tenant, messageId, signal }) => {
    const address = await readAddress<WebhookAddress>(db, { tenant, userId, addressId: to });
    if (!address) return undefined;
    const sentAt = new Date();
    const linked = tasks.map((task) => ({ ...task, url: linkTo(settings, tenant, task.taskId) }));
    const body = JSON.stringify({
      type: 'batonflow.notifications',
      timestamp: sentAt.toISOString(),
      tenant,
      data: { userId, count, tasks: linked },
    });
    return guardedPost(address.url, {
      headers: {
        'content-type': 'application/json',
        ...signedHeaders([new Webhook(address.secret)], messageId, sentAt, body),
      },
      body,
      allowedHosts: settings.allowedHosts,
      signal,
    });
  };
}
