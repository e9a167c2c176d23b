import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createSecretKey,
  type KeyObject,
  randomBytes,
} from 'node:crypto';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import type { EncryptionKey } from './options.ts';

/** Text that has passed `Vault.encrypt`, and so may be stored. */
export type Encrypted = string & { readonly encrypted: unique symbol };

export const algorithm = 'aes-256-gcm';

const saltBytes = 16;
const nonceBytes = 12;
const tagBytes = 16;

// Encrypted text is {"cipher":"aes-256-gcm","key":"<id>","data":"<base64>"}.
const cipherPrefix = '{"cipher":';
const beforeKeyId = `${cipherPrefix}"${algorithm}","key":"`;
const afterKeyId = '","data":"';
const afterData = '"}';

/** Encrypts what goes into the database, and decrypts what comes out. Without keys, it returns text unchanged. */
export class Vault {
  readonly enabled: boolean;
  /** The id of the key that encrypts. */
  readonly keyId: string | undefined;
  /** The first one encrypts. */
  readonly ciphers: readonly Cipher[];
  /** The start of everything that this vault encrypts, so that a statement can find the values under other keys. */
  readonly textPrefix: string;

  constructor(keys: readonly EncryptionKey[] = []) {
    this.enabled = keys.length > 0;
    this.ciphers = keys.map((key) => new Cipher(key));
    this.keyId = keys[0]?.id;
    this.textPrefix = beforeKeyId + (this.keyId ?? '') + afterKeyId;
  }

  /** Takes an encoded value, or JSON text that the engine wrote. The same text encrypts differently each time. */
  encrypt(text: string): Encrypted {
    const data = this.ciphers[0]?.encrypt(Buffer.from(text)).toString('base64');
    return (data === undefined ? text : this.textPrefix + data + afterData) as Encrypted;
  }

  /** Takes encrypted text, or text from before there were keys. Throws `undecryptable`. */
  decrypt<Text extends string = string>(stored: string): Text {
    if (!stored.startsWith(cipherPrefix)) return stored as Text;
    const idEnd = stored.indexOf(afterKeyId, beforeKeyId.length);
    if (idEnd < 0 || !stored.startsWith(beforeKeyId)) throw damaged();
    const data = Buffer.from(stored.slice(idEnd + afterKeyId.length, -afterData.length), 'base64');
    return this.#decrypt(stored.slice(beforeKeyId.length, idEnd), data).toString() as Text;
  }

  /** Like `encrypt`, for a column that may be null. */
  encryptOptional(text: string | null | undefined): Encrypted | null {
    return text === null || text === undefined ? null : this.encrypt(text);
  }

  decryptOptional<Text extends string = string>(stored: string | null): Text | null {
    return stored === null ? null : this.decrypt<Text>(stored);
  }

  #decrypt(keyId: string, data: Buffer): Buffer {
    const cipher = this.ciphers.find(({ id }) => id === keyId);
    if (!cipher) throw /^[\w.-]{1,32}$/.test(keyId) ? missingKey(keyId) : damaged();
    return cipher.decrypt(data);
  }
}

/** For one item of a batch, whose failure to decrypt must not harm the others. */
export function orUndecryptable<Result>(decrypt: () => Result): Result | BatonflowError {
  try {
    return decrypt();
  } catch (error) {
    if (hasCode(error, 'undecryptable')) return error;
    throw error;
  }
}

function missingKey(keyId: string): BatonflowError {
  return new BatonflowError(
    'undecryptable',
    `A stored value is encrypted with the key "${keyId}", which this process lacks. Add it to encryption.keys.`,
  );
}

function damaged(): BatonflowError {
  return new BatonflowError(
    'undecryptable',
    'A stored value cannot be decrypted, because it was changed after it was written. Restore its row from a backup.',
  );
}

/** One configured key. A ciphertext is a salt, a nonce, the encrypted bytes and the tag. */
class Cipher {
  readonly id: string;
  readonly #secret: KeyObject;

  constructor({ id, key }: EncryptionKey) {
    this.id = id;
    this.#secret = createSecretKey(key);
  }

  /** Distinguishes keys, and reveals nothing else about them. */
  get checkValue(): string {
    return this.#derive('check', Buffer.from(this.id)).toString('base64url');
  }

  encrypt(plain: Uint8Array): Buffer {
    const head = randomBytes(saltBytes + nonceBytes);
    const cipher = createCipheriv(algorithm, this.#keyFor(head), head.subarray(saltBytes));
    return Buffer.concat([head, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  /** Throws `undecryptable` if the bytes were changed, or are another key's. */
  decrypt(stored: Buffer): Buffer {
    const start = saltBytes + nonceBytes;
    if (stored.length < start + tagBytes) throw damaged();
    const decipher = createDecipheriv(algorithm, this.#keyFor(stored), stored.subarray(saltBytes, start));
    decipher.setAuthTag(stored.subarray(-tagBytes));
    const plain = decipher.update(stored.subarray(start, -tagBytes));
    try {
      decipher.final();
      return plain;
    } catch {
      throw damaged();
    }
  }

  /** Each value has its own key: with random nonces one key is safe for only 2^32 values, which a busy engine writes. */
  #keyFor(ciphertext: Buffer): Buffer {
    return this.#derive('value', ciphertext.subarray(0, saltBytes));
  }

  #derive(purpose: 'check' | 'value', salt: Buffer): Buffer {
    return createHmac('sha256', this.#secret).update(`batonflow ${purpose}:`).update(salt).digest();
  }
}
