import { defineWorkflow, type Engine, type FormDefinition } from 'batonflow';
import { z } from 'zod';

const request = z.object({
  taskType: z.enum(['credit', 'overtime', 'visit-review']),
  title: z.string(),
  description: z.string(),
  priority: z.enum(['low', 'medium', 'high', 'urgent']),
  dueDate: z.string(),
  contextData: z.record(z.string(), z.string()),
  /** A person, or else any manager. */
  user: z.string().optional(),
});

export const askManager = defineWorkflow({
  id: 'ask-manager',
  version: 1,
  input: request,
  async run({ actions, input: { user, ...task } }) {
    await actions.askPerson({ ...task, assignTo: user ? { users: [user] } : { roles: ['manager'] } });
  },
});

/** A request that people send themselves, and can then follow, amend and withdraw. */
export const spareParts = defineWorkflow({
  id: 'spare-parts',
  version: 1,
  title: 'Spare parts',
  startableBy: 'anyone',
  amendable: true,
  input: z.object({
    part: z.string().trim().min(1).max(120).meta({ title: 'Part' }),
    price: z.number().positive().meta({ title: 'Price' }),
  }),
  inputForm: { price: { 'ui:widget': 'money', 'ui:options': { currency: 'USD' } } },
  runTitle: ({ part }) => `Order ${part}`,
  async run({ actions, input }) {
    const stages = [{ name: 'Service manager', assignTo: { roles: ['manager'] } }];
    await actions.requestApproval({ stages, contextData: input });
  },
});

const comments = { type: 'string', title: 'Comments', maxLength: 2000 } as const;

export const forms: FormDefinition[] = [
  {
    name: 'approval',
    jsonSchema: {
      type: 'object',
      required: ['approved'],
      properties: { approved: { type: 'boolean', title: 'Your decision' }, comments },
    },
    uiSchema: { comments: { 'ui:widget': 'textarea' } },
  },
  {
    name: 'visit-review',
    jsonSchema: {
      type: 'object',
      required: ['rating'],
      properties: {
        rating: { type: 'integer', title: 'Quality of the work', minimum: 1, maximum: 5 },
        comments,
      },
    },
    // `x-stars` is the product's own widget: see browser/star-rating.ts.
    uiSchema: { rating: { 'ui:widget': 'x-stars' }, comments: { 'ui:widget': 'textarea' } },
  },
];

export const taskDefinitions = [
  { taskType: 'credit', name: 'Credit note', form: 'approval' },
  { taskType: 'overtime', name: 'Overtime', form: 'approval' },
  { taskType: 'visit-review', name: 'Visit review', form: 'visit-review' },
];

const requests: z.input<typeof request>[] = [
  {
    taskType: 'credit',
    title: 'Credit Alder Clinic for the missed response time',
    description: 'We reached the site after six hours. Their contract promises four.',
    priority: 'urgent',
    dueDate: '3 hours',
    contextData: {
      customer: 'Alder Clinic',
      amount: '$1,240.00',
      ticket: 'Cooling failure in the server room',
    },
  },
  {
    taskType: 'visit-review',
    title: 'Review the network install at Brightwater School',
    description: 'All twelve access points are up, and the customer has signed.',
    priority: 'high',
    dueDate: '1 day',
    contextData: { customer: 'Brightwater School', timeOnSite: '7 hours' },
    user: 'nora',
  },
  {
    taskType: 'overtime',
    title: 'Saturday overtime for the Kestrel Logistics move',
    description: 'The warehouse can be offline only at the weekend.',
    priority: 'medium',
    dueDate: '2 days',
    contextData: { customer: 'Kestrel Logistics', hours: '6' },
    user: 'nora',
  },
  {
    taskType: 'credit',
    title: 'Refund a licence that Moss & Finch paid twice',
    description: 'The same seat is on two invoices.',
    priority: 'low',
    dueDate: '5 days',
    contextData: { customer: 'Moss & Finch', amount: '$89.00' },
  },
];

/** The keys keep a restart from asking again. */
export async function seed(engine: Engine): Promise<void> {
  const { runs } = engine.as({ tenant: 'northwind', userId: 'tess' });
  for (const input of requests) await runs.start('ask-manager', input, { idempotencyKey: input.title });
}
