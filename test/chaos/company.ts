// Who works at each quiet tenant, and what a purchase needs of them.

export const requester = 'erin';

/** The requester could decide two stages but for her part in the request. Mia and Flo have low limits. */
export const people = {
  erin: { roles: ['finance', 'legal'], limit: 10_000, manager: 'mia' },
  mia: { roles: ['finance'], limit: 1000, manager: 'max' },
  max: { roles: ['finance', 'legal'], limit: 10_000 },
  flo: { roles: ['finance'], limit: 1000 },
  fay: { roles: ['finance', 'legal'], limit: 10_000 },
  fred: { roles: ['finance'], limit: 10_000 },
  finn: { roles: ['finance'], limit: 10_000 },
  lee: { roles: ['legal'], limit: 0 },
  ann: { roles: ['manager'], limit: 0 },
  bob: { roles: ['manager'], limit: 0 },
  cy: { roles: ['manager'], limit: 0 },
};

/** One for each number of stages. */
export const amounts = [100, 600, 5000];

const withinLimit = `\${person.attributes.limit >= contextData.amount}`;

export const policy = {
  name: 'purchase',
  stages: [
    { name: 'Manager', assignTo: { requesterManager: true }, eligibleIf: withinLimit },
    {
      name: 'Finance',
      when: `\${contextData.amount >= 500}`,
      assignTo: { roles: ['finance'] },
      eligibleIf: withinLimit,
      quorum: 2,
    },
    { name: 'Legal', when: `\${contextData.amount >= 2000}`, assignTo: { roles: ['legal'] }, parallel: true },
  ],
};

/** The same policy, worked out without the engine: each stage that applies, with its quorum and who may vote. */
export function stagesFor(amount) {
  const others = (role) =>
    Object.keys(people).filter((userId) => userId !== requester && people[userId].roles.includes(role));
  const mayPay = (userId) => people[userId].limit >= amount;
  return {
    Manager: { quorum: 1, eligible: [['mia', 'max'].find(mayPay)] },
    ...(amount >= 500 && { Finance: { quorum: 2, eligible: others('finance').filter(mayPay) } }),
    ...(amount >= 2000 && { Legal: { quorum: 1, eligible: others('legal') } }),
  };
}
