import { defineService, defineWorkflow, failedWith, PermanentError } from 'batonflow';
import { expect } from 'vitest';
import { pureTest, serverTest, startApp } from '../../test/support/app.ts';

serverTest('failedWith tells the code that a handler threw, also through a child', async () => {
  const pay = defineWorkflow({
    id: 'pay',
    version: 1,
    actions: {
      async charge() {
        throw new PermanentError('The card was declined', { code: 'declined' });
      },
    },
    async run({ actions, child, input }) {
      if (input === 'child') return actions.charge();
      const errors = await Promise.all(
        [actions.charge(), child('pay', 'child')].map((step) => step.catch((error) => error)),
      );
      return errors.map((error) => [failedWith(error, 'declined'), failedWith(error, 'expired')]);
    },
  });
  const app = await startApp({ workflows: [pay] });

  expect(await app.resultOf('pay')).toEqual([
    [true, false],
    [true, false],
  ]);
  const own = new PermanentError('No', { code: 'declined' });
  for (const other of [undefined, 'declined', own, new Error('Wrapped', { cause: own })])
    expect(failedWith(other, 'declined')).toBe(false);
});

pureTest('an operation can undo only another of its service', () => {
  expect(() => defineService('shop', { charge: {}, refund: { undoes: 'chrage' } })).toThrow(
    "refund.undoes: must be one of the service's operations: charge, refund",
  );
});
