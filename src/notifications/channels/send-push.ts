import { encrypt, getVapidHeaders } from 'web-push';
import { fitText } from '../../core/validation.ts';
import type { Queryable } from '../../database/types.ts';
import { deleteAddress, type PushAddress, readAddress } from './addresses.ts';
import { guardedPost } from './guarded-post.ts';
import type { ChannelSettings } from './options.ts';
import type { Sender } from './sender.ts';
import { word } from './wording.ts';

const keptForSeconds = 24 * 3600;
const maxTitles = 3;
// A push service takes 4 kB, and a character may need three bytes.
const maxTextLength = 300;

export function pushSender(
  db: Queryable,
  settings: ChannelSettings,
  { subject, publicKey, privateKey }: NonNullable<ChannelSettings['push']>,
): Sender {
  return async (message, { tenant, messageId, signal }) => {
    const key = { tenant, userId: message.userId, addressId: message.to };
    const address = await readAddress<PushAddress>(db, key);
    if (!address) return undefined;

    const { subject: title, tasks, url, locale } = word(settings, tenant, message);
    const lines = tasks.slice(0, maxTitles).map((task) => (message.count === 1 ? task.facts : task.title));
    const shown = {
      title: fitText(title, maxTextLength),
      body: fitText(lines.join('\n'), maxTextLength),
      url,
      lang: locale,
      // A repeat replaces the first on the device.
      tag: messageId,
    };
    const { endpoint, keys } = address;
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
    if (failure?.error.code !== 'http_404' && failure?.error.code !== 'http_410') return failure;
    await deleteAddress(db, key);
    return undefined;
  };
}
