import { encrypt, getVapidHeaders } from 'web-push';
import { truncateText } from '../../core/text.ts';
import type { Queryable } from '../../database/sql.ts';
import { deleteAddress, markRemoved, type PushAddress, readAddress } from '../channels/addresses.ts';
import type { ChannelSettings } from '../channels/options.ts';
import { guardedPost } from './guarded-post.ts';
import { renderMessage } from './render.ts';
import type { Sender } from './sender.ts';

const keptForSeconds = 24 * 3600;
// A subscription outlasts its session. A device that has not renewed it for this long may be in other hands.
const trustedForMs = 7 * 24 * 3_600_000;
const maxTitles = 3;
// A push service takes 4 kB, and a character may need three bytes.
const maxTextLength = 300;

export function pushSender(
  db: Queryable,
  settings: ChannelSettings,
  { subject, publicKey, privateKey }: NonNullable<ChannelSettings['push']>,
): Sender {
  return async (message, { tenant, messageId, signal, capture }) => {
    const key = { tenant, userId: message.userId, addressId: message.to };
    const stored = await readAddress<PushAddress>(db, key);
    if (!stored) return undefined;

    const { subject: titled, untitled, tasks, url, locale } = renderMessage(settings, tenant, message);
    const lines = tasks.slice(0, maxTitles).map((task) => (message.count === 1 ? task.facts : task.title));
    const isInUse = stored.ageMs <= trustedForMs;
    const shown = {
      title: truncateText(isInUse ? titled : untitled, maxTextLength),
      body: isInUse ? truncateText(lines.join('\n'), maxTextLength) : '',
      url,
      lang: locale,
      // A repeat replaces the first on the device.
      tag: messageId,
    };
    const { endpoint, keys } = stored.address;
    if (capture) return capture({ channel: 'push', to: endpoint, title: shown.title, body: shown.body, url });
    const failure = await guardedPost(endpoint, {
      headers: {
        ...getVapidHeaders(new URL(endpoint).origin, subject, publicKey, privateKey, 'aes128gcm'),
        'content-type': 'application/octet-stream',
        'content-encoding': 'aes128gcm',
        ttl: String(keptForSeconds),
        urgency: message.tasks[0]?.priority === 'urgent' ? 'high' : 'normal',
      },
      body: encrypt(keys.p256dh, keys.auth, JSON.stringify(shown), 'aes128gcm').cipherText,
      allowedHosts: settings.allowedHosts,
      signal,
    });
    const code = failure?.error.code;
    // A browser knows when its subscription has ended, but not when the service refuses this server's key for it.
    if (code === 'http_404' || code === 'http_410') await deleteAddress(db, key);
    else if (code === 'http_403') await markRemoved(db, key, stored.encrypted, endpoint);
    else return failure;
    db.fallbacks.count('address_removed');
    return undefined;
  };
}
