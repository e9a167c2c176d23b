import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { createEngine, defineWorkflow } from 'batonflow';
import { expect, inject, onTestFinished } from 'vitest';
import { embeddedTest, failureOf, startApp } from '../../../test/support/app.ts';
import { fallbacksOf } from '../../../test/support/isolation.ts';
import { scratchDirectory } from '../../../test/support/storage.ts';

const echo = defineWorkflow({
  id: 'echo',
  version: 1,
  actions: { length: async (text) => text.length },
  run: (context) => context.actions.length(context.input),
});

/** Makes the writes below `directory` fail as they do on a full disk. Mounting a small one would take privileges. */
function smallDisk(directory) {
  const { openSync, writeSync, closeSync } = fs;
  const paths = new Map();
  const disk = { fillsAt: undefined, isFull: false, overwrites: false, openFiles: () => [...paths.values()] };
  fs.openSync = (path, ...more) => {
    const descriptor = openSync(path, ...more);
    if (String(path).startsWith(directory)) paths.set(descriptor, String(path));
    return descriptor;
  };
  fs.closeSync = (descriptor) => {
    paths.delete(descriptor);
    closeSync(descriptor);
  };
  fs.writeSync = (descriptor, ...more) => {
    const path = paths.get(descriptor);
    if (path && disk.fillsAt?.test(path)) Object.assign(disk, { isFull: true, fillsAt: undefined });
    const fits = () => disk.overwrites && more[3] + more[2] <= fs.fstatSync(descriptor).size;
    if (!path || !disk.isFull || fits()) return writeSync(descriptor, ...more);
    throw Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC' });
  };
  syncBuiltinESMExports();
  onTestFinished(() => {
    Object.assign(fs, { openSync, writeSync, closeSync });
    syncBuiltinESMExports();
  });
  return disk;
}

const isFull = { code: 'database_unavailable', message: expect.stringContaining('its disk is full') };

embeddedTest('a full disk is an error wherever it strikes, and work goes on once there is room', async () => {
  const disk = smallDisk(inject('scratch'));
  const app = await startApp({ workflows: [echo] }, { own: true });
  const acknowledged = new Map();
  const start = async (text) => acknowledged.set((await app.runs.start('echo', text)).runId, text.length);
  const untilReady = () => expect.poll(() => app.engine.readiness()).toEqual({ ready: true });
  const expectFull = async () =>
    expect(await app.engine.readiness()).toEqual({ ready: false, reason: "The database's disk is full." });

  // A table cannot grow. PostgreSQL runs on, and can be read.
  await start('first');
  await app.idle();
  Object.assign(disk, { isFull: true, overwrites: true });
  expect(await failureOf(start(crypto.getRandomValues(Buffer.alloc(60_000)).toString('hex')))).toMatchObject(
    isFull,
  );
  await expectFull();
  expect((await app.runs.list()).items).toHaveLength(1);
  expect(app.logs).toContainEqual(expect.objectContaining({ message: "The database's disk is full" }));
  Object.assign(disk, { isFull: false, overwrites: false });
  await untilReady();
  expect(await fallbacksOf(app.engine, 'embedded_restarted')).toBe(0);

  // The log cannot be written, which stops PostgreSQL. The disk then fills again during the recovery.
  await start('second');
  disk.fillsAt = /pg_wal/;
  expect(await failureOf(start('lost'))).toMatchObject(isFull);
  expect(await failureOf(app.runs.list())).toMatchObject(isFull);
  await expectFull();
  Object.assign(disk, { isFull: false, fillsAt: /postgres\/base/ });
  await expect.poll(() => fallbacksOf(app.engine, 'embedded_restart_failed')).toBe(1);
  await expectFull();
  expect(disk.openFiles()).toEqual([`${app.dataDir}/lock`]);
  disk.isFull = false;
  await untilReady();

  // The last write of a checkpoint, and then a start while the disk is still full.
  await start('third');
  disk.fillsAt = /pg_control/;
  await failureOf(app.sql('checkpoint'));
  await expectFull();
  expect(await failureOf(app.restart())).toMatchObject(isFull);
  disk.isFull = false;
  await app.restart();

  for (const [runId, length] of acknowledged) expect(await app.runs.result(runId)).toBe(length);
  expect(await app.count('runs')).toBe(3);
});

embeddedTest('a database that does not fit is not made, and leaves nothing behind', async () => {
  const dataDir = scratchDirectory();
  smallDisk(dataDir).fillsAt = /pg_wal/;
  expect(await failureOf(createEngine({ dataDir }))).toMatchObject(isFull);
  expect(fs.readdirSync(dataDir)).toEqual(['lock']);
});
