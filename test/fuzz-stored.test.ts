import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { readCursor, toCursor } from '../src/core/paging.ts';
import { abbreviate, expand } from '../src/database/abbreviations.ts';
import { Wakeups } from '../src/database/wakeups.ts';
import { differences, mergeDrafts } from '../src/forms/drafts/merge.ts';
import { isObject } from '../src/forms/json.ts';
import { answerFrom, plainFormOf } from '../src/http/decide/inputs.ts';
import { readToken, signToken } from '../src/links/token.ts';
import { Lookups } from '../src/lookups/lookups.ts';
import { readEnvelope, writeEnvelope } from '../src/outbox/stored-envelope.ts';
import { controlsTransaction } from '../src/tasks/hooks/guarded-client.ts';
import { InvalidAnswerError } from '../src/tasks/hooks/hook.ts';
import { awkwardText, mangle, mangling, spliced, toJsonText } from './fuzz/awkward.ts';
import { fuzz, timeout } from './fuzz/outcomes.ts';
import { rounds } from './fuzz/rounds.ts';
import { answer } from './fuzz/samples.ts';

const codes = Array.from({ length: 94 }, (_, place) => `\u0001${String.fromCharCode(33 + place)}`);
const phrases = codes.map((code) => expand(code)).filter((phrase) => !codes.includes(phrase));
const likeStored = fc.oneof(awkwardText, fc.constantFrom(...codes, ...phrases, '$&', "$'"));
const runId = '018f0000-0000-7000-8000-000000000000';

test('an abbreviation expands to its text', { timeout }, () => {
  const pieces = fc.oneof(
    fc.constantFrom(...phrases),
    fc.tuple(fc.constantFrom(...phrases), fc.nat(30)).map(([phrase, cut]) => phrase.slice(cut)),
    likeStored.map((text) => JSON.stringify(text)),
  );
  const property = fc.property(fc.string({ unit: pieces }), (text) => {
    expect(expand(abbreviate(text))).toBe(text);
    expect(expand(text)).toBe(text);
    expect(abbreviate(text).length).toBeLessThanOrEqual(text.length);
  });
  fc.assert(property, rounds(150));
});

test('a stored envelope reads as it was written', { timeout }, () => {
  // Shared between entries, as an action's policy is.
  const policy = { maxAttempts: 5, initialDelayMs: 1000, maxDelayMs: 300_000, timeoutMs: 300_000 };
  const name = fc.oneof(fc.constant('a'), fc.constant('a'), likeStored);
  const usual = {
    'x-workflow-id': runId,
    'x-workflow-step-sequence': '1',
    'x-workflow-scope': 'tenant:acme',
  };
  const named = ['x-workflow-step-id', 'x-workflow-definition-id', 'x-workflow-definition-scope'];
  const entries = fc.tuple(
    fc.record(Object.fromEntries(named.map((header) => [header, name]))),
    fc.dictionary(fc.constantFrom(...Object.keys(usual), 'other'), name, { maxKeys: 1 }),
    fc.record({ identity: name, idempotencyKey: name, context: fc.record({ name }) }, { requiredKeys: [] }),
  );
  const property = fc.property(entries, ([names, odd, rest]) => {
    const envelope = { headers: { ...usual, ...names, ...odd }, policy, ...rest };
    const entry = { tenant: 'acme', runId, step: 1, envelope };
    expect(readEnvelope(entry, writeEnvelope(entry))).toEqual(envelope);
  });
  fc.assert(property, rounds(150));
});

test("a decision link's token holds its claims, and a changed one holds none", { timeout }, async () => {
  const [key, other] = ['a', 'b'].map((letter) => ({ keyId: letter.repeat(12), secret: letter.repeat(32) }));
  const keys = { find: async (_, keyId) => [key, other].find((each) => each.keyId === keyId) };
  const id = awkwardText.map((text) => text.slice(0, 255));
  const claims = fc.record({
    tenant: id,
    taskId: fc.constant(runId),
    userId: id,
    edition: fc.nat(),
    historyId: fc.nat(),
    expiresAt: fc.maxSafeNat(),
  });
  const tamperings = claims.chain((given) => {
    const token = signToken(key, given);
    const [keyId, payload, signature] = token.split('.');
    const forged = signToken(other, { ...given, edition: given.edition + 1 }).split('.');
    const changed = fc.oneof(
      spliced(token, fc.oneof(awkwardText, fc.constantFrom(...'.=-_Aa'))),
      fc.constantFrom(
        `${other.keyId}.${payload}.${signature}`,
        `${keyId}.${forged[1]}.${signature}`,
        `${keyId}.${forged[1]}.${forged[2]}`,
        // Base64 ignores the lowest bits of this character.
        token.slice(0, -1) + String.fromCharCode(token.charCodeAt(token.length - 1) + 1),
      ),
    );
    return fc.tuple(fc.constant(given), fc.constant(token), changed);
  });
  const property = fc.asyncProperty(tamperings, async ([given, token, changed]) => {
    expect(await readToken(undefined, keys, token)).toEqual(given);
    expect(await readToken(undefined, keys, changed)).toEqual(changed.trim() === token ? given : undefined);
  });
  await fc.assert(property, rounds(100));
});

test("a number posted from a decision link's page is never rounded", { timeout }, () => {
  const form = plainFormOf({ jsonSchema: { properties: { sum: { type: 'number' } } }, uiSchema: {} }, String);
  const property = fc.property(fc.bigInt({ min: -(10n ** 20n), max: 10n ** 20n }), (number) => {
    const { sum } = answerFrom(form, new URLSearchParams({ field0: ` ${number} ` }));
    expect(String(sum)).toBe(String(number));
    if (Number.isSafeInteger(Number(number))) expect(sum).toBeTypeOf('number');
  });
  fc.assert(property, { ...rounds(100), examples: [[2n ** 53n + 1n]] });
});

test('a cursor gives a sort key or a refusal', { timeout }, async () => {
  const schema = z.tuple([z.int(), z.string()]);
  const cursors = fc.oneof(awkwardText, spliced(toCursor([1, runId]), awkwardText));
  await fuzz(
    fc.tuple(cursors, awkwardText),
    100,
    ['invalid_argument'],
    ([cursor, name]) => {
      expect(readCursor(toCursor([1, name]), schema)).toEqual([1, name]);
      if (cursor) schema.parse(readCursor(cursor, schema));
    },
    [[toCursor([2, 'a']), 'a']],
  );
});

test('a damaged hint names no run that the database would refuse', { timeout }, () => {
  const listeners = [];
  const heard = [];
  const wakeups = new Wakeups({ adapter: { listen: (_, listener) => listeners.push(listener) } });
  wakeups.subscribe('runs-ready', (runs = []) => heard.push(...runs));
  const sound = [['acme', [runId]]];
  const names = fc.oneof(
    mangling.map((changes) => toJsonText(mangle(sound, changes))),
    spliced(JSON.stringify(sound), awkwardText),
  );
  for (const text of fc.sample(names, rounds(150))) listeners[0](`${runId}runs-ready${text}`);
  expect(heard).toContainEqual({ tenant: 'acme', runId });
  expect(heard.filter(({ tenant, runId }) => tenant.includes('\0') || runId.length !== 36)).toEqual([]);
});

test("a look-up's reply gives bounded choices or `lookup_unavailable`", { timeout }, async () => {
  const sound = { items: [{ value: 'a', label: 'A', description: 'First' }], nextCursor: 'more' };
  const form = {
    jsonSchema: { properties: { pick: { type: 'string' } } },
    uiSchema: { pick: { 'ui:lookup': 'own' } },
  };
  const use = { caller: { tenant: 'acme', actor: {} }, form, byTenant: false };
  const db = { fallbacks: { warn() {} } };
  await fuzz(mangling, 40, ['lookup_unavailable'], async (changes) => {
    const reply = JSON.parse(toJsonText(mangle(sound, changes)) ?? 'null');
    const lookups = new Lookups({ own: { search: () => reply, find: () => reply.items } });
    const { items } = await lookups.search(db, use, ['pick']);
    expect(items.map(({ value }) => value)).toEqual(reply.items.map(({ value }) => String(value)));
    for (const { label } of items) expect(label.length).toBeLessThanOrEqual(500);
    const { issues } = await lookups.check(db, use, { pick: 'a' });
    expect(issues.length === 0).toBe(reply.items.some(({ value }) => value === 'a'));
  });
});

test("a hook's refusal has bounded issues, or is itself refused", { timeout }, async () => {
  await fuzz(mangling, 100, ['invalid_argument'], (changes) => {
    const { issues } = new InvalidAnswerError(mangle([{ path: 'sum', message: 'is too high' }], changes));
    expect(issues.length).toBeGreaterThan(0);
    for (const { path, message } of issues) expect(Math.max(path.length, message.length)).toBeLessThan(1001);
  });
});

test("a draft that only one side changed merges to that side's", { timeout }, () => {
  const drafts = mangling.map((changes) => mangle(answer, changes)).filter(isObject);
  const property = fc.property(drafts, drafts, (mine, theirs) => {
    const before = JSON.stringify([mine, theirs]);
    const merged = mergeDrafts(answer, mine, theirs);
    expect(JSON.stringify([mine, theirs])).toBe(before);
    expect(Object.getPrototypeOf(merged)).toBe(Object.prototype);
    expect(differences(mergeDrafts(answer, mine, answer), mine)).toEqual([]);
    expect(differences(mergeDrafts(answer, answer, theirs), theirs)).toEqual([]);
  });
  fc.assert(property, rounds(100));
});

test("a hook's statement ends the transaction only outside its texts and comments", { timeout }, () => {
  const pieces = fc.constantFrom(...`;'"\\$-\n `, 'commit', '; commit;', '/*', '*/', '$$');
  const wrappings = fc.constantFrom(
    (text) => `'${text.replaceAll("'", "''")}'`,
    (text) => `E'${text.replace(/['\\]/g, '\\$&')}'`,
    (text) => `1 as "${text.replaceAll('"', '""')}"`,
    (text) => `$a$${text}$a$`,
    (text) => `1 --${text.replaceAll('\n', '')}\n`,
    (text) => `1 /* /* ${text.replaceAll('*', '')} */ ; commit */`,
  );
  const property = fc.property(fc.string({ unit: pieces }), wrappings, (text, wrap) => {
    expect(controlsTransaction(`select ${wrap(text)}`)).toBe(false);
    expect(controlsTransaction(`select ${wrap(text)}; COMMIT`)).toBe(true);
  });
  fc.assert(property, rounds(150));
});
