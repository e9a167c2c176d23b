import { randomBytes } from 'node:crypto';
import { inspect } from 'node:util';
import { createEngine } from 'batonflow';
import { expect } from 'vitest';
import { failureOf, pureTest } from '../../../test/support/app.ts';
import { encryptionSchema } from './options.ts';
import { Vault } from './vault.ts';

const bytes = Buffer.from('fbff3e0a4d17c2985e61b07fd3a8249c15e7706b8af2c9d4013b5a6e7788f9ff', 'hex');
const vaultOf = (...keys) => new Vault(encryptionSchema.parse({ keys }).keys);
const [older, newer] = [
  { id: 'a', key: bytes },
  { id: 'ab', key: randomBytes(32) },
];
const undecryptable = expect.objectContaining({ code: 'undecryptable' });

pureTest('what is encrypted decrypts with its key, wherever that is in the list, and with no other', () => {
  const text = '{"json":"Zoë 🔑"}';
  const encrypted = vaultOf(older).encrypt(text);
  expect(JSON.parse(encrypted)).toEqual({ cipher: 'aes-256-gcm', key: 'a', data: expect.any(String) });
  expect(vaultOf(older).encrypt(text)).not.toBe(encrypted);
  expect(vaultOf(newer, older).decrypt(encrypted)).toBe(text);
  expect([new Vault().encrypt(text), vaultOf(older).decrypt(text)]).toEqual([text, text]);
  for (const vault of [new Vault(), vaultOf(newer), vaultOf({ ...newer, id: 'a' })])
    expect(() => vault.decrypt(encrypted)).toThrow(undecryptable);
  for (const damaged of [encrypted.slice(0, -9), encrypted.slice(0, 30), encrypted.replace('256', '128')])
    expect(() => vaultOf(older).decrypt(damaged)).toThrow(undecryptable);
  expect(inspect(vaultOf(older), { depth: null })).not.toContain('fb ff');
});

pureTest('no changed or missing byte goes unnoticed', () => {
  const vault = vaultOf(older);
  for (const text of ['', 'contract']) {
    const stored = JSON.parse(vault.encrypt(text));
    const encrypted = Buffer.from(stored.data, 'base64');
    const decrypt = (data) => vault.decrypt(JSON.stringify({ ...stored, data: data.toString('base64') }));
    expect(decrypt(encrypted)).toBe(text);
    for (let at = 0; at < encrypted.length; at++) {
      expect(() => decrypt(encrypted.map((byte, index) => byte ^ Number(index === at)))).toThrow(
        undecryptable,
      );
      expect(() => decrypt(encrypted.subarray(0, at))).toThrow(undecryptable);
    }
  }
});

pureTest('the stored form stays readable', () => {
  const stored =
    '{"cipher":"aes-256-gcm","key":"a","data":"GFNaEi6iWz8+8kLghOgNmU1kDHg1Wqeo7DhV5dzySPGAD87YwatKF9wM7LMIh+UALhSrAzXbZA=="}';
  expect(vaultOf(older).decrypt(stored)).toBe('{"json":42}');
  expect(vaultOf(older).ciphers[0].checkValue).toBe('qUZkQngO9DnjDIH8XqOASs4PF-iC7BKOFWl1aLyeGo0');
});

pureTest('a key is taken as people supply it, and a bad one is refused without being shown', async () => {
  const [base64, hex] = [bytes.toString('base64'), bytes.toString('hex')];
  const encrypted = vaultOf(older).encrypt('{}');
  const spellings = [
    `\uFEFF ${base64}\r\n`,
    bytes.toString('base64url'),
    hex.toUpperCase(),
    `${hex.slice(0, 60)}\n${hex.slice(60)}`,
    new Uint8Array(bytes),
  ];
  for (const key of spellings) expect(vaultOf({ id: ' a\n', key }).decrypt(encrypted)).toBe('{}');

  for (const [keys, fault] of [
    [[{ id: 'a', key: undefined }], 'encryption.keys[0].key: is missing or empty'],
    [[{ id: 'a' }], 'is missing or empty'],
    [[{ id: 'a', key: ' ' }], 'is missing or empty'],
    [[{ id: 'a', key: hex.slice(0, 32) }], 'must be 32 bytes, and is 16'],
    [[{ id: 'a', key: `"${base64}"` }], 'must be base64, base64url, hex or a Buffer'],
    [[{ id: 'a', key: Buffer.alloc(32) }], 'must be random'],
    [[{ id: hex, key: 'a' }], 'id: must be 1 to 32'],
    [[older, { ...newer, id: 'a' }], 'must not repeat an id'],
    [[], 'must hold a key'],
  ]) {
    const error = await failureOf(createEngine({ encryption: { keys } }));
    expect(error).toMatchObject({ code: 'invalid_configuration', message: expect.stringContaining(fault) });
    for (const secret of [base64, hex]) expect(inspect(error)).not.toContain(secret.slice(0, 12));
  }
});
