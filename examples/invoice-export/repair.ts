import { defineForm, InvalidAnswerError, type TaskHook } from 'batonflow';
import { z } from 'zod';
import { accounts } from './accounting.ts';

export const repairForm = defineForm({
  name: 'choose-account',
  jsonSchema: z.object({ account: z.string().meta({ title: 'Account' }) }),
  uiSchema: { account: { 'ui:lookup': 'accounts' } },
});

/** Runs in the answer's transaction, so the choice is saved before any of the waiting invoices goes on. */
export const saveAccount: TaskHook = {
  async onAnswer({ tx, tenant, task, data }) {
    if (!accounts.some(({ value, isOpen }) => value === data.account && isOpen))
      throw new InvalidAnswerError([{ path: 'account', message: 'This account is closed.' }]);
    await tx.query(
      'insert into service_accounts values ($1, $2, $3) on conflict (tenant, service) do update set account = $3',
      [tenant, task.contextData.service, data.account],
    );
  },
};
