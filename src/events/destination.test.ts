import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect } from 'vitest';
import { pureTest } from '../../test/support/app.ts';
import { Fallbacks } from '../core/fallbacks.ts';
import { encodeOwn } from '../database/codec.ts';
import { sinkDestination } from './destination.ts';

pureTest('failures are slowed only while many runs fail and none succeeds', async () => {
  const handle = ({ refused }) => (refused ? Promise.reject(new Error('Down')) : undefined);
  const destination = sinkDestination({ handle }, async () => {}, new Fallbacks());
  await destination.open();
  const abort = new AbortController();
  const attempt = (lane, refused = true) => {
    const outcome = destination.deliver({ lane, payload: encodeOwn([{ refused }]) }, { kind: 'none' }, abort);
    return Promise.race([
      outcome.then(({ failure }) => (failure ? 'failed' : 'delivered')),
      nextTurn('held'),
    ]);
  };
  for (let count = 0; count < 100; count++) expect(await attempt('one run')).toBe('failed');
  for (let count = 1; count < destination.slots; count++)
    expect(await attempt(`run ${count}`)).toBe('failed');
  expect(await attempt('another')).toBe('held');
  expect(await attempt('healthy', false)).toBe('delivered');
  expect(await attempt('another')).toBe('failed');
  abort.abort();
});
