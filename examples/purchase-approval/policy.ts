// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the policy's own expressions
import type { ApprovalPolicy } from 'batonflow';

const times = { dueDate: '2 business days', remindAfter: '1 business day', expireAfter: '5 business days' };

/** This is data, so a customer's administrator can publish other thresholds without a deploy. */
export const purchasePolicy: ApprovalPolicy = {
  name: 'purchase',
  title: 'Purchases',
  overridable: true,
  sample: { item: 'Laptop', amount: 1200 },
  stages: [
    {
      name: 'Manager',
      when: '${contextData.amount > 100}',
      // The first manager up the chain whose limit covers it. A substitute needs such a limit too.
      assignTo: { requesterManager: true },
      eligibleIf: '${(person.attributes.limit ?? 0) >= contextData.amount}',
      escalate: { after: '2 business days', to: { assigneeManager: true }, priority: 'high' },
      ...times,
    },
    {
      name: 'Finance',
      when: '${contextData.amount > 10000}',
      assignTo: { roles: ['finance'] },
      quorum: 2,
      ...times,
    },
  ],
};
