// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the documents' own expressions
import { defineService, directoryOf } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { failureOf, serverTest as test } from '../../../test/support/app.ts';
import { startInbox } from '../../../test/support/inbox.ts';

const open = { openToTenants: true, handle: () => ({ receipt: 'r' }) };
const bank = defineService('bank', {
  pay: {
    ...open,
    payload: z.object({
      amount: z.number().positive(),
      currency: z.enum(['EUR', 'USD']).optional(),
      copies: z.coerce.number().optional(),
    }),
    result: z.object({ receipt: z.string() }),
  },
  any: open,
  list: { ...open, payload: z.object({ count: z.number() }).default({ count: 5 }) },
  find: { ...open, payload: z.object({ code: z.string().regex(/^[a-z]+$/i) }).optional() },
});
const directory = directoryOf([
  { tenant: 'acme', userId: 'ann', name: 'Ann Lee', roles: ['manager'] },
  { tenant: 'acme', userId: 'fay', name: 'Fay Ito', roles: ['finance-team'] },
]);

const input = {
  type: 'object',
  required: ['course', 'cost', 'kind', 'start', 'tags'],
  properties: {
    course: { type: 'string' },
    cost: { type: 'number', exclusiveMinimum: 0, maximum: 9000 },
    kind: { enum: ['online', 'onsite'] },
    start: { type: 'string', format: 'date' },
    tags: { type: 'array', items: { enum: ['hr', 'it'] } },
    travel: { type: 'number', exclusiveMinimum: 0, title: 'Travel cost' },
    urgent: { type: 'boolean' },
    extra: { type: 'object' },
  },
};
const flow = (steps, rest) => ({ id: 'course', version: 1, input, steps: [steps].flat(), ...rest });
const formOf = (properties, rest) => ({ jsonSchema: { type: 'object', properties }, ...rest });
const assignTo = { roles: ['manager'] };
const note = (rest) => ({
  id: 'note',
  type: 'task',
  form: formOf({ text: { type: 'string' } }),
  assignTo,
  ...rest,
});
const review = {
  ...note({ id: 'review', onRejection: 'end' }),
  form: formOf({ approved: { type: 'boolean' }, reason: { type: 'string' } }),
};
const end = (result) => ({ id: 'end', type: 'complete', result });
const ask = (when) => ({ id: 'ask', type: 'decision', cases: [{ when, next: 'end' }] });
const when = (condition, ...before) => flow([...before, ask(`\${${condition}}`), end()]);
const pay = (payload, rest) => ({ id: 'pay', type: 'call', target: 'bank.pay', payload, ...rest });
const approval = (rest) => ({ id: 'approve', type: 'approval', onRejection: 'end', ...rest });
const always = { name: 'Always', assignTo: { roles: ['finance-team'] } };
const staged = (stage, contextData = '${input}') =>
  flow([
    approval({ contextData, stages: [{ name: 'One', assignTo, ...stage }, ...(stage.when ? [always] : [])] }),
    end(),
  ]);
const twoStages = (one, two, rest) =>
  flow([
    approval({
      contextData: '${input}',
      stages: [
        { name: 'One', assignTo, ...one },
        { name: 'Two', assignTo, ...two },
      ],
      ...rest,
    }),
    end(),
  ]);
const fork = (branches, rest) => ({ id: 'both', type: 'fork', branches, ...rest });

async function startChecker() {
  const policy = { name: 'spend', stages: [{ name: 'Big', when: '${contextData.total > 5}', assignTo }] };
  const approvers = { openToTenants: true, search: () => ({ items: [] }), find: () => [] };
  const app = await startInbox({
    services: [bank],
    directory,
    approvalPolicies: [policy],
    lookups: { approvers },
  });
  const { documents, approvalPolicies } = app.as('cora');
  const lines = ({ issues, warnings = [] }) =>
    [...issues.map((each) => ['error', each]), ...warnings.map((each) => ['warning', each])].map(
      ([kind, { path, message }]) => `${kind} ${path}: ${message}`,
    );
  return {
    app,
    documents,
    approvalPolicies,
    lines,
    found: async (document) => lines(await documents.check(document)),
  };
}

test('each kind of mistake is found once, at its field, with what to do', async () => {
  const { found } = await startChecker();
  const signals = { go: { type: 'object', properties: { count: { type: 'number' } } } };
  const limited = { inputForm: { cost: { 'ui:visibleTo': ['manager'] } } };
  const withField = (field) => flow(note({ form: formOf({ field }) }));
  for (const [document, expected] of [
    // Paths
    [
      flow(end('${input.cours}')),
      /^error steps\[0\].result: reads input.cours, .*Did you mean input.course\?/,
    ],
    [flow(end(), { runTitle: '${input.Course}' }), /^error runTitle: .*input.course\?/],
    [flow([review, end('${steps.review.result}')]), /^error .*Did you mean steps.review.outcome\?/],
    [flow([review, end('${steps.review.reason}')]), /^error .*steps.review.payload.reason\?/],
    [flow([pay({ amount: 1 }), end('${steps.pay.reciept}')]), /^error .*steps.pay.receipt\?/],
    [
      flow([pay({ amount: 1 }, { onError: 'end' }), { ...end('${steps.pay.error}'), id: 'ok' }, end()]),
      /^warning .*always empty/,
    ],
    [
      flow([{ id: 'w', type: 'wait', signal: 'go' }, end('${steps.w.payload.cout}')], { signals }),
      /^warning .*payload.count\?/,
    ],
    [
      flow([fork({ one: [{ ...end({ sum: 1 }), id: 'a' }] }), end('${steps.both.one.summ}')]),
      /^error .*steps.both.one.sum\?/,
    ],
    [
      flow([note({ title: '${steps.pay.receipt}' }), pay({ amount: 1 })]),
      /^error steps\[0\].title: .*cannot have run/,
    ],
    [flow([{ id: 't', type: 'timer', duration: '1d' }, end('${steps.t}')]), /^error .*gives no result/],
    [flow([{ ...review, id: 'the-review' }, end('${steps.theReview}')]), /^error .*steps\['the-review'\]\?/],
    [
      staged({ when: '${contextData.cost > 5}' }, { total: '${input.cost}' }),
      /^error steps\[0\].stages\[0\].when: .*has "total"/,
    ],
    [
      flow(note({ contextData: { cost: 1 }, form: formOf({ a: { title: '${contextData.cots}' } }) })),
      /^error steps\[0\].form.jsonSchema.properties.a.title: .*contextData.cost\?/,
    ],
    [
      flow([approval({ policy: 'spend', contextData: '${input}' }), end()]),
      /^error steps\[0\].contextData: The stage "Big".*contextData.total/,
    ],
    // Comparisons
    [when("input.kind = 'online'"), /^error .*write == in place of =/],
    [when('input.cost > 5,000'), /^error .*without separators, as 5000/],
    [
      when("steps.review.outcome === 'Approved'", review),
      /^error steps\[1\].cases\[0\].when: .*Did you mean "approved"\?/,
    ],
    [when("steps.note.outcome == 'approved'", note()), /^error .*no field that approves/],
    [when("input.kind != 'hybrid'"), /^error .*It can be "online", "onsite"/],
    [when("['Online'].includes(input.kind)"), /^error .*Did you mean "online"/],
    [when("input.tags.includes('IT')"), /^error .*Did you mean "it"/],
    [when("input.tags == 'it'"), /^error .*input.tags.includes\('it'\)/],
    [when("input.cost > '500'"), /^error .*without quotes/],
    [when("input.urgent === 'yes'"), /^error .*true or false/],
    [when("input.start > '31.12.2030'"), /^error .*2030-12-31/],
    [when('input.start > new Date()'), /^error .*new Date\(input.start\)/],
    [when('input.course'), /^error .*yes or no, but is text/],
    [when('input.cost > 10000'), /^warning .*at most 9000/],
    [when('input.cost > 1.000'), /^warning .*write 1000/],
    [
      when("input.kind == 'online' && input.kind === 'onsite'"),
      /^error .*input.kind that cannot both be true/,
    ],
    [when("input.kind != 'online' || input.kind != 'onsite'"), /^warning .*one is always true/],
    [
      staged({ when: "${contextData.kind == 'online' || (contextData.cost > 5 && contextData.cost <= 5)}" }),
      /^error steps\[0\].stages\[0\].when: .*contextData.cost that cannot both be true/,
    ],
    [flow(end('Tags: ${input.tags}')), /^error .*input.tags.join/],
    // Values that cannot fit
    [flow(pay({})), /^error steps\[0\].payload: lacks "amount"/],
    [flow(pay({ amout: 1 })), /^error steps\[0\].payload.amout: .*Did you mean "amount"/],
    [
      flow(pay({ amount: '${input.course}' })),
      /^error steps\[0\].payload.amount: is text, but "bank.pay" needs a number/,
    ],
    [flow(pay({ amount: 1, currency: 'eur' })), /^error .*Did you mean "EUR"/],
    [flow(pay({ amount: 1 }, { target: 'bank.pya' })), /^error steps\[0\].target: .*Did you mean "bank.pay"/],
    [flow(pay({ code: 'ABC' }, { target: 'bank.find' })), /^warning steps\[0\].payload.code: /],
    [flow(note({ dueDate: '${input.cost}' })), /^error steps\[0\].dueDate: .*without a unit/],
    [
      flow({ id: 't', type: 'timer', duration: '${input.cost} dais' }),
      /^error steps\[0\].duration: gives a time/,
    ],
    [
      flow(note({ assignTo: { users: '${input.course}' } })),
      /^error steps\[0\].assignTo.users: .*Put it in a list/,
    ],
    [staged({ quorum: '${contextData.course}' }), /^error .*quorum: is text/],
    [staged({ expireAfter: '0 business days' }), /^error .*expireAfter: is zero/],
    [flow(note({ quorum: 2 })), /^error steps\[0\].quorum: .*cannot approve/],
    // Values that may be missing
    [
      staged({ when: '${contextData.travel > 5}' }),
      /^error .*"Travel cost" \(input.travel\), which can be left empty/,
    ],
    [
      flow([approval({ policy: 'spend', contextData: { total: '${input.travel}' } }), end()]),
      /^error steps\[0\].contextData: The stage "Big".*left empty/,
    ],
    [
      flow(pay({ amount: '${input.travel}' }), { inputForm: {} }),
      /^error steps\[0\].payload.amount: .*left empty/,
    ],
    [
      { ...staged({ when: '${(contextData.travel != null && contextData.travel >= 5)}' }), inputForm: {} },
      /^warning steps\[0\].stages\[0\].when: lets a request skip this stage by leaving "Travel cost" empty/,
    ],
    [when('input.urgent'), /^warning .*input.urgent, which can be left empty/],
    [flow(pay({ amount: '${input.travel * 2}' })), /^warning steps\[0\].payload.amount: .*input.travel/],
    // People
    [staged({ assignTo: { roles: ['Finance Team'] } }), /^error .*roles\[0\]: .*Did you mean "finance-team"/],
    [
      flow(note({ assignTo: { users: ['Ann Lee'] } })),
      /^error .*users\[0\]: .*Did you mean "ann", the id of Ann Lee/,
    ],
    [
      flow(note({ assignTo: { roles: ["${input.cost > 5 ? 'Manager' : 'manager'}"] } })),
      /^error .*Did you mean "manager"/,
    ],
    [flow(note({ exclude: ['Fay Ito'] })), /^error steps\[0\].exclude\[0\]: .*"fay"/],
    [flow(note({ watchers: ['zed'] })), /^warning steps\[0\].watchers\[0\]: There is no one/],
    [
      flow(note({ eligibleIf: "${person.roles.includes('Manager')}" })),
      /^error steps\[0\].eligibleIf: .*"manager"/,
    ],
    [flow(end(), { startableBy: { roles: ['Manager'] } }), /^error startableBy.roles\[0\]: .*"manager"/],
    [
      flow(end(), { inputForm: { travel: { 'ui:visibleTo': ['Manager'] } } }),
      /^error inputForm.travel.ui:visibleTo\[0\]/,
    ],
    [flow(note({ assignTo: undefined })), /^error steps\[0\].assignTo: is given to no one/],
    [
      flow([{ ...review, form: undefined, taskType: 'approval', assignTo: undefined }, end()]),
      /^error .*given to no one/,
    ],
    [flow(end(), { startableBy: { roles: [] } }), /^warning startableBy: names no one/],
    [staged({ quorum: 2 }), /^warning steps\[0\].stages\[0\].quorum: is 2, but only 1 can be asked/],
    [
      twoStages({}, { when: '${contextData.cost > 5}', assignTo: { users: ['ann'] } }),
      /^warning steps\[0\].stages\[1\].assignTo: has too few people left once "One" is decided/,
    ],
    // An approval and a rejection that go the same way
    [
      flow([review, note(), { id: 'end', type: 'fail', message: 'Rejected' }]),
      /^error steps\[0\].onRejection: .*an approved request would fail too/,
    ],
    [flow([review, end('Not approved')]), /^warning steps\[0\].onRejection: leads to "end"/],
    [
      flow([{ ...review, onRejection: 'note' }, note({ label: 'Place the order' })]),
      /^warning steps\[0\].onRejection: leads to "Place the order", where an approved request goes too/,
    ],
    // Fields that are limited by role
    [flow(end(), { ...limited, runTitle: 'For ${input.cost}' }), /^error runTitle: .*only some roles/],
    [
      flow(end(), { ...limited, attributes: { a: '${input.cost}' } }),
      /^error attributes.a: .*only some roles/,
    ],
    [flow(note({ title: '${input.cost}' }), limited), /^error steps\[0\].title: .*only some roles/],
    [
      { ...staged({ title: '${contextData.cost}' }), ...limited },
      /^error steps\[0\].stages\[0\].title: .*only some/,
    ],
    [
      { ...staged({ when: '${(contextData.cost != null && contextData.cost > 5)}' }), ...limited },
      /^error steps\[0\].stages\[0\].when: .*Other requesters cannot fill it in/,
    ],
    [
      { ...when('(input.travel ?? 0) > 5'), inputForm: { travel: { 'ui:visibleTo': ['manager'] } } },
      /^warning steps\[0\].cases\[0\].when: .*Other requesters cannot fill it in/,
    ],
    // Forms
    [
      flow([
        {
          ...review,
          form: {
            ...review.form,
            uiSchema: { approved: { 'ui:displayIf': { field: 'reason', value: 'x' } } },
          },
        },
        end(),
      ]),
      /^error steps\[0\].form.uiSchema.approved.ui:displayIf: can hide the field that holds the decision/,
    ],
    [
      flow(end(), { input: { ...input, required: ['cours'] } }),
      /^error input.required\[0\]: .*Did you mean "course"/,
    ],
    [
      withField({ enum: ['low', 'high'], default: 'Low' }),
      /^error steps\[0\].form.jsonSchema.properties.field.default: .*"low"/,
    ],
    [withField({ type: 'number', maximum: 5, default: 10 }), /^error .*refused by its own field/],
    [
      withField({ enum: ['Approve', 'Reject'] }),
      /^warning steps\[0\].form: has no field that decides.*"field"/,
    ],
  ])
    expect
      .soft(await found(document), JSON.stringify(document.steps))
      .toEqual([expect.stringMatching(expected)]);
});

test('what is right, or cannot be known, raises nothing', async () => {
  const { found } = await startChecker();
  const inBranch = { ...note(), id: 'inner' };
  for (const document of [
    flow(end('${input.anything > 5}'), { input: undefined }),
    flow(pay(undefined, { target: 'bank.find' })),
    flow(pay(undefined, { target: 'bank.list' })),
    flow(end('${input.cours}'), { input: { ...input, additionalProperties: true } }),
    flow(end('${input.extra.deep.er} ${input.tags.length} ${input.tags[0]} ${input.travel}')),
    flow([
      pay(undefined, { target: 'bank.any', onError: 'end' }),
      end('${steps.pay.what ?? steps.pay.error.code}'),
    ]),
    flow([
      pay({ amount: '${input.cost}', copies: '${input.course}', memo: 'x' }),
      end('${steps.pay.receipt}'),
    ]),
    flow([note({ title: '${steps.review.payload.reason}' }), { ...review, onRejection: 'note' }]),
    flow([fork({ one: [inBranch], two: [note()] }), ask('${steps.inner.at < steps.note.at}'), end()]),
    flow([ask('${input.travel == null}'), pay({ amount: '${input.travel}' }), end()]),
    when('(input.travel ?? 0) > 5 && input.urgent == true && Math.max(1,200) > input.cost'),
    when("!input.urgent || input.start < '2030-06-01' || new Date(input.start) > new Date()"),
    when("input.cost >= 5 && input.cost <= 5 && input.kind != 'online' && input.cost != 4"),
    when("input.kind == 'online' || input.kind == 'onsite' || input.cost < 5 || input.cost > 5"),
    twoStages({}, {}, { distinctApprovers: false }),
    twoStages({}, { assignTo: { roles: ['manager', 'finance-team'] } }),
    twoStages({ when: '${contextData.cost < 5}' }, { when: '${contextData.cost >= 5}' }),
    {
      ...when('(input.cost ?? 0) > 5'),
      inputForm: { cost: { 'ui:visibleTo': ['manager'] } },
      startableBy: assignTo,
    },
    { ...staged({ when: '${(contextData.travel == null || contextData.travel >= 5)}' }), inputForm: {} },
    when('steps.review.payload.approved', review),
    staged({
      when: '${contextData.travel != null && contextData.travel > 5}',
      dueDate: '${contextData.travel} days',
    }),
    staged({ when: "${contextData.kind == 'hotel'}" }, { kind: 'travel' }),
    flow([approval({ policy: 'spend', contextData: { total: '${input.cost}' } }), end()]),
    flow(
      note({
        form: formOf({
          count: { type: 'number', minimum: 1, default: 1 },
          text: { minLength: 3, default: '' },
        }),
      }),
    ),
  ])
    expect.soft(await found(document), JSON.stringify(document.steps)).toEqual([]);
});

test('all mistakes come in one pass with their lines, and only the certain ones refuse publishing', async () => {
  const { documents, approvalPolicies, lines } = await startChecker();
  const text = `id: course
version: 1
input: { type: object, properties: { course: { type: string }, cost: { type: number, minimum: 1 } } }
steps:
  - id: review
    type: task
    taskType: approval
    title: Approve \${input.cours}
    assignTo: { roles: [Manager] }
  - { id: pay, type: call, target: bank.pay, payload: { amount: "\${input.cost}" } }
`;
  const { issues, warnings } = await documents.check(text);
  expect([issues.map(({ line }) => line), warnings.map(({ line }) => line)]).toEqual([[5, 8, 9], [10]]);
  expect(await failureOf(documents.publish(text))).toMatchObject({ code: 'invalid_document', issues });
  const mended = `${text.replace('cours}', 'course}').replace('[Manager] }', '[manager] }\n    onRejection: end')}  - { id: end, type: complete }`;
  expect(await documents.publish(mended)).toMatchObject({ duplicate: false, warnings: [{ line: 11 }] });

  const stages = [
    { name: 'One', when: '${contextData.total * 2}', assignTo, exclude: ['Ann Lee'] },
    { name: 'Two', taskType: 'approval' },
  ];
  expect(lines(await approvalPolicies.check({ name: 'own', stages }))).toEqual([
    expect.stringMatching(/^error stages\[1\].assignTo: is given to no one/),
    expect.stringMatching(/^error stages\[0\].when: .*yes or no, but is a number/),
    expect.stringMatching(/^error stages\[0\].exclude\[0\]: .*Did you mean "ann"/),
  ]);
});

test('a stored document that has become wrong stays a duplicate, and runs', async () => {
  const { app, documents, found } = await startChecker();
  const { forms, taskDefinitions } = app.as('cora');
  await forms.publish({ name: 'look', ...formOf({ text: { type: 'string' } }) });
  await taskDefinitions.put({ taskType: 'look', name: 'Look', form: 'look' });
  const steps = [note({ form: undefined, taskType: 'look' }), end('Said: ${steps.note.payload.text}')];
  const document = flow(steps, { input: undefined });
  await documents.publish(document);
  await forms.publish({ name: 'look', ...formOf({ words: { type: 'string' } }) });

  expect(await found({ ...document, version: 2 })).toEqual([expect.stringMatching(/^error .*has "words"/)]);
  expect(await documents.publish(document)).toMatchObject({ duplicate: true });
  const { runId, taskId } = await app.ask({}, 'course');
  await app.tasksOf('ann', 'manager').complete(taskId, { words: 'Fine' });
  expect(await app.runs.result(runId)).toBe('Said: ');
});

test('a policy cannot newly ask someone whom the directory lacks, and can keep who it had', async () => {
  const { app, approvalPolicies, lines } = await startChecker();
  const policyOf = (...roles) => ({ name: 'own', stages: [{ name: 'One', assignTo: { roles } }] });
  await app.engine.systemApprovalPolicies.publish({ ...policyOf('board'), overridable: true });
  expect(await failureOf(approvalPolicies.publish(policyOf('manger')))).toMatchObject({
    code: 'invalid_policy',
    issues: [{ message: expect.stringContaining('Did you mean "manager"?') }],
  });
  expect(lines(await approvalPolicies.check(policyOf('board', 'manager')))).toEqual([
    expect.stringMatching(/^warning .*No one has the role "board"/),
  ]);
});

test('a policy is warned of a stage whose only person has decided an earlier one', async () => {
  const { approvalPolicies, lines } = await startChecker();
  const { stages } = twoStages().steps[0];
  expect(lines(await approvalPolicies.check({ name: 'own', stages }))).toEqual([
    expect.stringMatching(/^warning stages\[1\].assignTo: has too few people left/),
  ]);
});

test('the work for an expression does not double with each of its alternatives', async () => {
  const { found } = await startChecker();
  for (const link of ['input ?? ', 'input.urgent == true ? input : '])
    expect(await found(flow(end(`\${(${link.repeat(30)}input).cost + input.cots}`)))).toEqual([
      expect.stringMatching(/Did you mean input.cost/),
    ]);
});

test('an approval that could ask no one, or whomever the requester names, is warned of', async () => {
  const { found, approvalPolicies, lines } = await startChecker();
  const stagesOf = (conditions) =>
    conditions.map((each, at) => ({
      name: `Stage ${at}`,
      when: `\${${each.replace(/cost|kind/g, 'contextData.$&')}}`,
      assignTo,
    }));
  for (const [conditions, isWarned] of [
    [['cost >= 5'], true],
    [['cost < 5', 'cost > 5'], true],
    [['cost <= 4', 'cost >= 5'], true],
    [['cost < 5', "cost >= 5 && kind == 'online'"], true],
    [['cost < 5', 'cost >= 5 && cost < 50', 'cost >= 50'], false],
    [["kind == 'online'", "kind != 'online' || cost > 5"], false],
  ]) {
    const rules = { stages: stagesOf(conditions), distinctApprovers: false };
    const warned = (path) =>
      isWarned ? [expect.stringContaining(`warning ${path}: all have a condition`)] : [];
    const document = flow([approval({ contextData: '${input}', ...rules }), end()]);
    expect.soft(await found(document), String(conditions)).toEqual(warned('steps[0].stages'));
    expect.soft(lines(await approvalPolicies.check({ name: 'new', ...rules }))).toEqual(warned('stages'));
  }

  const users = (...written) => ({ assignTo: { users: written } });
  await approvalPolicies.publish({
    name: 'named',
    stages: [{ name: 'One', ...users('${contextData.boss}') }],
  });
  const byPolicy = (boss) => flow([approval({ policy: 'named', contextData: { boss } }), end()]);
  for (const [document, path] of [
    [flow([{ ...review, ...users('ann', '${input.course}') }, end()]), 'assignTo.users[1]'],
    [
      staged(users("${contextData.cost > 5 ? 'ann' : contextData.course.trim()}")),
      'stages[0].assignTo.users[0]',
    ],
    [staged({ assignTo: { roles: ['team-${contextData.course}'] } }), 'stages[0].assignTo.roles[0]'],
    [
      staged({ escalate: { after: '1 day', to: { users: '${[contextData.course]}' } } }),
      'stages[0].escalate.to.users',
    ],
    [byPolicy('${input.course}'), 'contextData'],
  ])
    expect
      .soft(await found(document))
      .toEqual([
        expect.stringMatching(
          `^warning steps\\[0\\].${path.replace(/[[\]]/g, '\\$&')}: .*lets the requester choose`,
        ),
      ]);
  for (const document of [
    flow(note(users('${input.course}'))),
    staged(users("${contextData.course == 'law' ? 'ann' : 'fay'}")),
    staged({ assignTo: { roles: ['team-${contextData.kind}'] } }),
    staged({ ...users('${contextData.course}'), eligibleIf: "${person.roles.includes('manager')}" }),
    ...[{ 'ui:widget': 'person' }, { 'ui:lookup': 'approvers' }].map((course) => ({
      ...staged(users('${contextData.course}')),
      inputForm: { course },
    })),
    byPolicy('ann'),
  ])
    expect.soft(await found(document), JSON.stringify(document.steps)).toEqual([]);
});
