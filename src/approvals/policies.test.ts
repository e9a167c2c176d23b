// biome-ignore-all lint/suspicious/noTemplateCurlyInString: policies hold expressions

import { createEngine, directoryOf } from 'batonflow';
import { createClient } from 'batonflow/client';
import { expect } from 'vitest';
import { failureOf, pureTest, serverTest, startApp, test } from '../../test/support/app.ts';
import { serveEngine } from '../../test/support/serve-engine.ts';
import { planStages } from './stages.ts';

const directory = directoryOf([{ tenant: 'acme', userId: 'fay', roles: ['finance'] }]);
const stageOf = (when, name = 'Finance') => ({ name, when, assignTo: { roles: ['finance'] } });
const policyOf = (threshold, more) => ({
  name: 'purchase',
  stages: [stageOf(`\${contextData.total >= ${threshold}}`)],
  ...more,
});

pureTest('a condition never takes a missing value, or one of another kind, for a no', () => {
  const contextData = {
    total: 9000,
    text: '9000',
    flag: 'false',
    none: null,
    day: '2030-01-07',
    codes: ['7'],
  };
  const applies = (when) =>
    planStages({ stages: [stageOf(`\${${when.replaceAll('$', 'contextData')}}`)] }, contextData, 0)[0]
      .applies;
  for (const when of [
    '$.nope > 1',
    '$.nope === 1',
    '$.nope == "a"',
    '$.none === 1',
    '!$.nope',
    '$.a.b.c === true',
    '$.nope && true',
    '$.nope ? true : false',
    '[1].includes($.nope)',
    '$.nope.includes("a")',
    'Number($.flag) === 1',
    '$.total === "9000"',
    '$.text === 9000',
    '$.text >= "10000"',
    '!$.flag',
    '$.codes.includes(7)',
    '($.nope ?? $.none) === 1',
    '$.total',
    'String($.nope) === "a"',
    '$.total + $.nope === 1',
    '($.nope === 1) ?? false',
  ])
    expect(() => applies(when), when).toThrow(/The condition of the stage "Finance"/);
  for (const when of [
    '($.nope ?? 5) === 5',
    '($.a.b ?? $.c ?? 1) > 0',
    '$.nope == null',
    '$.nope === null',
    '($.none) === undefined',
    '$.nope != null && $.nope > 1 || true',
    '$.day >= "2030-01-01"',
    'Number($.text) > 5000',
    '(Number($.nope) ?? 1) > 0',
    '($.nope.toLowerCase() ?? "a") === "a"',
  ])
    expect(applies(when), when).toBe(true);
});

pureTest('a parallel stage does not join an earlier group when the stage before it is skipped', () => {
  const stages = [
    stageOf(undefined, 'A'),
    stageOf('${false}', 'B'),
    ...['C', 'D'].map((name) => ({ ...stageOf(undefined, name), parallel: true })),
  ];
  expect(planStages({ stages }, {}, 0).map(({ parallel }) => parallel)).toEqual([false, false, false, true]);
});

pureTest('a configured policy with a mistake keeps the engine from starting', async () => {
  expect(await failureOf(createEngine({ approvalPolicies: [policyOf('5.000')] }))).toMatchObject({
    code: 'invalid_configuration',
    message: expect.stringMatching(/approvalPolicies\[0\].*write 5000/),
  });
});

test('policies are versioned, and a tenant replaces only an overridable one', async () => {
  const app = await startApp({ approvalPolicies: [policyOf(1, { overridable: true })] });
  const own = () => app.as('ada').approvalPolicies;
  const first = await own().get('purchase');
  expect(first).toMatchObject({ scope: 'system', version: 1, source: 'configuration' });

  const edits = await Promise.allSettled(
    [2, 3].map((n) => own().publish(policyOf(n), { revision: first.revision })),
  );
  expect(edits.map(({ value, reason }) => value?.version ?? reason.code).sort()).toEqual([
    1,
    'version_conflict',
  ]);
  const blind = await Promise.all([4, 5].map((n) => own().publish(policyOf(n))));
  expect(blind.map(({ version }) => version).sort()).toEqual([2, 3]);
  expect(await own().publish((await own().get('purchase')).text)).toMatchObject({
    version: 3,
    duplicate: true,
  });
  expect((await own().list({ search: 'PURCH' })).items).toMatchObject([
    { scope: 'tenant:acme', version: 3, publishedBy: { userId: 'ada' } },
    { scope: 'system', version: 1 },
  ]);
  const page = await own().versions('purchase', { limit: 2 });
  expect((await own().versions('purchase', { cursor: page.nextCursor })).items).toMatchObject([
    { version: 1 },
  ]);
  expect(await app.engine.asSystem('other').approvalPolicies.get('purchase')).toMatchObject({
    scope: 'system',
  });
  expect(await failureOf(own().get('purchase', { version: 9 }))).toMatchObject({ code: 'policy_not_found' });

  expect(await failureOf(own().reset('purchase', { revision: first.revision }))).toMatchObject({
    code: 'version_conflict',
  });
  await Promise.all([own().reset('purchase'), own().reset('purchase')]);
  await app.engine.systemApprovalPolicies.publish(policyOf(9, { overridable: true }));
  expect(await own().get('purchase')).toMatchObject({ scope: 'system', version: 2 });
  expect(await own().get('purchase', { scope: 'tenant' })).toMatchObject({ version: 4, source: 'reset' });
  expect(await own().publish(first.policy)).toMatchObject({ version: 5, duplicate: false });
  await own().publish(policyOf(1, { name: 'own' }));
  expect(await failureOf(own().reset('own'))).toMatchObject({ code: 'invalid_argument' });
  expect(await failureOf(own().reset('nope'))).toMatchObject({ code: 'policy_not_found' });

  await app.engine.systemApprovalPolicies.publish(policyOf(6));
  await app.restart();
  expect(await own().get('purchase')).toMatchObject({ scope: 'system', version: 3, policy: policyOf(6) });
  expect(await failureOf(own().publish(policyOf(7)))).toMatchObject({
    code: 'invalid_policy',
    issues: [{ path: 'name' }],
  });
  await app.restart({ approvalPolicies: [policyOf(8)] });
  expect(await own().get('purchase')).toMatchObject({ version: 4, source: 'configuration' });
});

serverTest('an administrator’s typos are refused or warned of at their line, also over HTTP', async () => {
  const app = await startApp({ directory, approvalPolicies: [policyOf(1, { overridable: true })] });
  const authenticate = ({ headers }) => ({
    tenant: 'acme',
    userId: 'ada',
    roles: [],
    rights: [headers.get('authorization').replace('Bearer ', '')],
  });
  const baseUrl = await serveEngine(() => app.engine, { authenticate });
  const clientWith = (right) => createClient({ baseUrl, token: right }).approvalPolicies;
  const policies = clientWith('documents:publish');
  const textOf = (when, rest = '', name = 'purchase') =>
    `\uFEFFname: ${name}\r\nstages:\r\n  - name: Finance\r\n    when: ${when}\r\n    assignTo: { roles: [finance] }\r\n${rest}`;
  const report = async (...parts) => {
    const { issues, warnings } = await policies.check(textOf(...parts));
    const lines = (kind, list) => list.map(({ line, message }) => `${kind} ${line}: ${message}`);
    // Every stage here has a condition, which is warned of at `stages`.
    const others = warnings.filter(({ path }) => path !== 'stages');
    return [...lines('error', issues), ...lines('warning', others)].join('\n');
  };
  const [good, typo] = ['${contextData.total > 5}', '${contextData.totl > 5}'];
  const second = (when) => `  - name: CFO\n    when: ${when}\n    assignTo: { users: [fay] }\n`;
  for (const [parts, expected] of [
    [[good], /^$/],
    [
      ['${contextData.total > 5.000}'],
      /^error 4: has 5.000, which is read as the fraction 5. For thousands, write 5000$/,
    ],
    [['${contextData.total > 5,000}'], /^error 4: has 5,000.*as 5000$/],
    [['${contextData.total > 1.250.000,50}'], /^error 4: .*as 1250000.50$/],
    [['${contextData.total > 2.125}'], /^warning 4: .*write 2125$/],
    [['${contextData.total > "5000"}'], /^error 4: has a number in quotes/],
    [['contextData.total > 5'], /^error 4: must be one whole expression/],
    [[typo], /^warning 4: reads contextData.totl, but the version in use reads contextData.total/],
    [
      [good, second(typo), 'new'],
      /^warning 7: reads contextData.totl, but the stage "Finance" reads contextData.total[^\n]*$/,
    ],
    [[typo, 'sample: { total: 1 }', 'new'], /^warning 4: .*Did you mean contextData.total\?$/],
    [[good, 'sample: { total: "1" }'], /^warning 4: would stall.*text with a number/],
    [[good, '    qourum: 2'], /^error 6: is not a known field. Did you mean quorum\?$/],
    [[good, '    expireAfter: 3'], /^error 6/],
    [
      [good, '  - name: finance\n    assignTo: { roles: [Finance], users: [fey] }'],
      /^error 6: is the name.*\nerror 7: .*Did you mean "finance".*\nerror 7: .*"fey"/,
    ],
    [[good, '  - name: Nobody'], /^error 6: names no one. Choose who answers it/],
    [[good, ' oops: ['], /^error 6/],
  ])
    expect(await report(...parts), parts[0]).toMatch(expected);

  expect(await policies.publish(textOf(typo))).toMatchObject({
    version: 1,
    warnings: [{ path: 'stages' }, { line: 4 }],
  });
  expect(await policies.get('purchase')).toMatchObject({ text: expect.stringContaining(typo) });
  expect(await failureOf(policies.publish(textOf(good), { revision: 'old' }))).toMatchObject({ status: 409 });
  expect(await failureOf(policies.publish(textOf(good), { revision: null }))).toMatchObject({ status: 409 });
  expect(await failureOf(policies.publish('[]'))).toMatchObject({ status: 422, code: 'invalid_policy' });
  expect((await policies.versions('purchase')).items).toHaveLength(1);
  expect((await policies.list()).items).toHaveLength(2);
  expect(await policies.preview(textOf(good), { contextData: { total: 9 } })).toMatchObject({
    stages: [{ people: ['fay'] }],
  });
  expect(await failureOf(clientWith('tasks:admin').publish(textOf(good)))).toMatchObject({
    code: 'forbidden',
  });
});
