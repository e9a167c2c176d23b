import { createHash, hkdfSync } from 'node:crypto';
import type { Context } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { EncryptJWT, errors, type JWTPayload, jwtDecrypt } from 'jose';
import type { OidcSettings } from '../options.ts';

// A browser drops a cookie of over 4,096 bytes without a word.
const maxCookieLength = 4000;

/** Encrypted cookies that any worker with the same settings can read. Each is bound to its name and its life. */
export class SealedCookies {
  readonly #key: Uint8Array;
  readonly #secure: boolean;
  readonly #prefix: string;

  constructor({ cookieSecret, publicUrl, issuer, clientId }: OidcSettings) {
    const site = createHash('sha256')
      .update(JSON.stringify([publicUrl, issuer, clientId]))
      .digest('hex');
    this.#key = new Uint8Array(hkdfSync('sha256', cookieSecret, site, 'batonflow cookies', 32));
    this.#secure = publicUrl.startsWith('https:');
    // "__Host-" keeps a sibling domain from planting one. The digest keeps two inboxes on one host apart.
    this.#prefix = `${this.#secure ? '__Host-' : ''}batonflow-${site.slice(0, 8)}-`;
  }

  /** False when the content does not fit. */
  async write(exchange: Context, name: string, content: object, lifetimeMs: number): Promise<boolean> {
    const seconds = Math.ceil(lifetimeMs / 1000);
    const value = await new EncryptJWT({ content })
      .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
      .setAudience(name)
      .setExpirationTime(`${seconds}s`)
      .encrypt(this.#key);
    if (value.length > maxCookieLength) return false;
    this.#set(exchange, name, value, seconds);
    return true;
  }

  async read<Content>(exchange: Context, name: string): Promise<Content | undefined> {
    const value = getCookie(exchange, this.#prefix + name);
    if (!value) return undefined;
    try {
      const { payload } = await jwtDecrypt<JWTPayload & { content: Content }>(value, this.#key, {
        audience: name,
        keyManagementAlgorithms: ['dir'],
        contentEncryptionAlgorithms: ['A256GCM'],
      });
      return payload.content;
    } catch (error) {
      if (error instanceof errors.JOSEError) return undefined;
      throw error;
    }
  }

  /** Oldest first, as browsers send them. */
  names(exchange: Context): string[] {
    return Object.keys(getCookie(exchange))
      .filter((name) => name.startsWith(this.#prefix))
      .map((name) => name.slice(this.#prefix.length));
  }

  remove(exchange: Context, name: string): void {
    this.#set(exchange, name, '', 0);
  }

  #set(exchange: Context, name: string, value: string, maxAge: number): void {
    // Lax, since a link in a mail and the provider's redirect both come from another site.
    setCookie(exchange, this.#prefix + name, value, {
      maxAge,
      path: '/',
      httpOnly: true,
      secure: this.#secure,
      sameSite: 'Lax',
    });
  }
}
