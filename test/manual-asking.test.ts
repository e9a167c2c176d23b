// Runs the samples of the guide "Ask a person from anywhere".

import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { createEngine } from 'batonflow';
import { transformSync } from 'esbuild';
import { expect, inject, onTestFinished, test } from 'vitest';
import * as zod from 'zod';
import { codeBlocksOf } from './manual/markdown.ts';
import { projectRoot } from './support/processes.ts';
import { serveEngine } from './support/serve-engine.ts';
import { emptyDataDir } from './support/storage.ts';

const page = `${projectRoot}docs/guides/ask-from-anywhere.md`;
const { python } = inject('programs');

test('ask a person from anywhere', async ({ skip }) => {
  const engine = await createEngine({ dataDir: emptyDataDir({ migrated: true }) });
  onTestFinished(() => engine.close());
  const inboxOf = (userId) => engine.as({ tenant: 'acme', userId, roles: ['manager'] }).tasks;
  const answer = async (approved) => {
    await expect.poll(async () => (await inboxOf('ann').list()).items).toHaveLength(1);
    expect((await inboxOf('erin').list()).items).toEqual([]);
    await inboxOf('ann').complete((await inboxOf('ann').list()).items[0].taskId, { approved });
  };

  const module = { exports: {} };
  const { code } = transformSync(codeBlocksOf(page, 'ts')[0], { loader: 'ts', format: 'cjs' });
  new Function('module', 'require', code)(module, () => zod);
  const ask = () => module.exports.mayRefund(engine, 'erin', '7');
  expect((await Promise.all([ask(), answer(true)]))[0]).toBe(true);
  expect(await ask()).toBe(true);

  skip(!python, 'The Python sample needs python3.');
  const { secret } = await engine.apiKeys.create({
    tenant: 'acme',
    name: 'python',
    rights: ['tasks:create'],
  });
  const url = await serveEngine(() => engine, { apiKeys: true });
  const env = { PATH: process.env.PATH, BATONFLOW_URL: url, API_KEY: secret };
  const running = promisify(execFile)(python, ['-c', codeBlocksOf(page, 'python')[0]], { env });
  onTestFinished(() => void running.child.kill());
  expect((await Promise.all([running, answer(false)]))[0].stdout.trim()).toBe('rejected');
});
