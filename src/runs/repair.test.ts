import { call, defineService, defineWorkflow, PermanentError } from 'batonflow';
import { expect } from 'vitest';
import { failureOf, startApp, test } from '../../test/support/app.ts';

async function payouts() {
  const bank = { open: false, calls: [] };
  const service = defineService('bank', {
    hold: { handle: () => void bank.calls.push('hold') },
    free: { handle: () => void bank.calls.push('free') },
    pay: {
      handle(_, { idempotencyKey }) {
        bank.calls.push(idempotencyKey);
        if (bank.declines) throw new PermanentError('Declined');
        if (!bank.open) throw new Error('The account is frozen');
        return 'paid';
      },
    },
  });
  const payout = defineWorkflow({
    id: 'payout',
    version: 1,
    actions: {
      hold: call(service.hold, { compensate: service.free }),
      pay: call(service.pay, { retry: { maxAttempts: 1 }, onExhausted: 'stall' }),
    },
    async run({ actions, input, setState }) {
      setState(input ?? 'Paying');
      await actions.hold();
      return actions.pay().catch(() => 'caught');
    },
  });
  return { bank, app: await startApp({ workflows: [payout], services: [service] }) };
}

test('an exhausted action stalls its run until an operator retries, and the run goes on from there', async () => {
  const { app, bank } = await payouts();
  const runId = await app.started('payout');
  const stalled = { status: 'stalled', error: { message: expect.stringContaining('The account is frozen') } };
  expect(await app.runs.get(runId)).toMatchObject(stalled);
  await app.runs.retry(runId);
  await expect.poll(() => bank.calls).toHaveLength(3);
  await app.idle();
  expect(await app.runs.get(runId)).toMatchObject(stalled);

  await app.restart();
  await app.idle();
  expect(bank.calls).toHaveLength(3);
  bank.open = true;
  await app.as('olga').runs.retry(runId, { reason: 'Unfrozen' });
  expect(await app.runs.result(runId)).toBe('paid');
  expect(bank.calls).toEqual(['hold', ...Array(3).fill(`${runId}:2`)]);
  expect((await app.runs.history(runId)).items).toContainEqual(
    expect.objectContaining({ reason: 'Unfrozen', actor: expect.objectContaining({ userId: 'olga' }) }),
  );
});

test('a permanent error is an answer, and still reaches the workflow', async () => {
  const { app, bank } = await payouts();
  bank.declines = true;
  expect(await app.resultOf('payout')).toBe('caught');
});

test.each([
  ['retry', 'completed', 0],
  ['cancel', 'canceled', 6],
  ['terminate', 'terminated', 0],
])('a set of runs takes a %s, each recorded with actor and reason', async (kind, status, freed) => {
  const { app, bank } = await payouts();
  for (const state of [...Array(6).fill('Chosen'), 'Other']) await app.runs.start('payout', state);
  const foreign = app.engine.asSystem('globex').runs;
  await foreign.start('payout', 'Chosen');
  await app.idle();
  bank.open = true;
  const repair = () => app.as('olga').runs.repair(kind, { state: 'Chosen' }, { reason: 'Outage' });
  expect(await repair()).toEqual({ repaired: 6, skipped: 0 });
  await expect.poll(async () => (await app.runs.list({ status })).items).toHaveLength(6);
  expect(await repair()).toEqual({ repaired: 0, skipped: 0 });
  expect(bank.calls.filter((each) => each === 'free')).toHaveLength(freed);
  expect((await app.runs.list({ status: 'stalled' })).items).toMatchObject([{ state: 'Other' }]);
  expect((await foreign.list()).items).toMatchObject([{ status: 'stalled' }]);
  for (const { runId } of (await app.runs.list({ status })).items) {
    expect((await app.runs.history(runId)).items).toContainEqual(
      expect.objectContaining({ reason: 'Outage', actor: expect.objectContaining({ userId: 'olga' }) }),
    );
  }
});

test('a filter that would widen by mistake is refused', async () => {
  const { app } = await payouts();
  await app.started('payout');
  const before = await app.dump();
  for (const filter of [undefined, {}, { workflow: 'payout', key: undefined }, { stat: 'x' }, { limit: 1 }]) {
    expect((await failureOf(app.runs.repair('terminate', filter))).code).toBe('invalid_argument');
  }
  expect(await app.dump()).toEqual(before);
});
