// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a policy's conditions are templates
import { defineWorkflow } from 'batonflow';
import { z } from 'zod';

const Line = z.object({
  amount: z.number().positive(),
  receipt: z.string().meta({ format: 'attachment' }).optional(),
});

const expense = defineWorkflow({
  id: 'expense',
  version: 1,
  title: 'Expense claim',
  startableBy: 'anyone',
  amendable: true,
  input: z.object({ trip: z.string().min(1), project: z.string().optional(), lines: z.array(Line).min(1) }),
  inputForm: {
    project: { 'ui:lookup': 'projects' },
    lines: { items: { amount: { 'ui:widget': 'money', 'ui:options': { currency: 'EUR' } } } },
  },
  runTitle: ({ trip }) => trip,
  approvalPolicy: (input) => approvalOf(input),
  async run({ actions, input }) {
    const { outcome } = await actions.requestApproval(approvalOf(input));
    if (input.trip === 'Atlantis') throw new Error('No such place');
    return outcome;
  },
});

const approvalOf = (input) => ({
  policy: 'expense',
  contextData: { ...input, total: input.lines.reduce((sum, { amount }) => sum + amount, 0) },
});

const projects = [
  { value: 'p-1', label: 'Harbour bridge' },
  { value: 'p-2', label: 'Town hall' },
];

/** Options for `startSite`: a claim that Rita, who can do nothing but send requests, needs her manager's approval for. */
export const expenseSite = {
  workflows: [expense],
  people: {
    rita: { name: 'Rita Moss', manager: 'ann', rights: ['runs:start'] },
    fay: { name: 'Fay Lund', roles: ['finance'], rights: ['tasks:work'] },
  },
  lookups: {
    projects: {
      search: () => ({ items: projects }),
      find: ({ values }) => projects.filter(({ value }) => values.includes(value)),
    },
  },
  approvalPolicies: [
    {
      name: 'expense',
      stages: [
        { name: 'Manager', assignTo: { requesterManager: true } },
        { name: 'Finance', when: '${contextData.total >= 1000}', assignTo: { roles: ['finance'] } },
        { name: 'Board', when: '${contextData.total >= 50000}', assignTo: { roles: ['board'] } },
      ],
    },
  ],
};
