import { people, policy } from './company.ts';

export const createMappings =
  'create table if not exists public.mappings (tenant text, task_id text, user_id text, item text)';

/**
 * The host's directory, look-up and hook, and what uses them. Each fails in one call of `failsOneIn`. A `sabotage` may
 * stand between the hook and its `write`.
 */
export function hostOptions({ defineWorkflow, InvalidAnswerError }, failsOneIn, sabotage) {
  const orFail = (value) => {
    if (Math.random() * failsOneIn < 1) throw new Error('Not this time');
    return value;
  };
  const { write = (tx, ...statement) => tx.query(...statement) } = sabotage;
  const everyone = Object.entries(people).map(([userId, { limit, ...rest }]) => ({
    userId,
    ...rest,
    attributes: { limit },
  }));
  const waiter = defineWorkflow({
    id: 'waiter',
    version: 1,
    async run({ actions, input: { key, patienceMs }, race, sleep }) {
      const ask = async () => {
        const { taskId, outcome, data } = await actions.askPerson({ taskType: 'mapping', key });
        return { taskId, status: outcome, item: data?.item };
      };
      return patienceMs ? race([ask, () => sleep(patienceMs).then(() => null)]) : ask();
    },
  });
  return {
    workflows: [waiter],
    approvalPolicies: [policy],
    forms: [
      {
        name: 'mapping',
        jsonSchema: { type: 'object', required: ['item'], properties: { item: { type: 'string' } } },
        uiSchema: { item: { 'ui:lookup': 'catalogue' } },
      },
    ],
    taskDefinitions: [
      { taskType: 'mapping', name: 'Mapping', form: 'mapping', defaultAssignment: { roles: ['manager'] } },
    ],
    directory: {
      find: (_tenant, userId) => orFail(everyone.find((person) => person.userId === userId)),
      holdersOf: (_tenant, role) => orFail(everyone.filter(({ roles }) => roles.includes(role))),
      search: () => [],
    },
    lookups: {
      catalogue: {
        search: () => ({ items: [] }),
        find: ({ values }) =>
          orFail(
            values.filter((value) => !value.startsWith('unknown')).map((value) => ({ value, label: value })),
          ),
      },
    },
    taskHooks: {
      mapping: {
        // It writes first, so that each failure has something to roll back.
        async onAnswer({ tx, tenant, task, actor, data: { item } }) {
          const row = [tenant, task.taskId, actor.userId, item];
          await write(tx, 'insert into public.mappings values ($1, $2, $3, $4)', row);
          if (item.startsWith('retired'))
            throw new InvalidAnswerError([{ path: 'item', message: 'Retired' }]);
          orFail();
        },
      },
    },
  };
}
