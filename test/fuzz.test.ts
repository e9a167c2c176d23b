import fc from 'fast-check';
import { expect, inject, test } from 'vitest';
import { readBusinessTime } from '../src/calendars/business-time.ts';
import { resolveDeadline } from '../src/core/time.ts';
import { checkDocument } from '../src/documents/check/check-document.ts';
import { EvaluationBudget } from '../src/expressions/environment.ts';
import { parseTemplate } from '../src/expressions/template.ts';
import { awkwardText, spliced } from './fuzz/awkward.ts';
import { expressions } from './fuzz/expressions.ts';
import { fuzz, textsLike, timeout } from './fuzz/outcomes.ts';
import { requestsFor } from './fuzz/requests.ts';
import { rounds } from './fuzz/rounds.ts';
import { document } from './fuzz/samples.ts';
import { startEngine } from './fuzz/served.ts';

test('an expression returns a value or a refusal', { timeout }, async () => {
  const input = {
    text: 'Ab ',
    sum: 1.5,
    list: [1, 'a', null, [2]],
    at: new Date(0),
    big: 2n ** 70n,
    odd: { toString: 1 },
  };
  const whole = expressions.map((expression) => `\${${expression}}`);
  const sources = fc.oneof(
    whole,
    whole,
    whole.chain((source) => spliced(source, awkwardText)),
  );
  await fuzz(sources, 2000, ['invalid_expression'], (source) => {
    const template = parseTemplate(source, ['input']);
    const environment = {
      values: { input },
      now: new Date(0),
      locale: 'en-US',
      timeZone: 'UTC',
      budget: new EvaluationBudget(),
    };
    expect(typeof template.display(environment)).toBe('string');
    expect(template.value(environment)).not.toBeTypeOf('function');
    expect(typeof template.text(environment)).toBe('string');
  });
});

test('a duration, an instant or business time returns a time or a refusal', { timeout }, async () => {
  const sound = [
    '1h 30m',
    '2 days',
    'P1W2DT3H4.5S',
    '2030-01-31T17:00:00+01:00',
    '1.5 business days, 2 working hours',
  ];
  const pieces = fc.oneof(awkwardText, fc.constantFrom(...'0123456789.,-+:PTWYMZ '));
  const deadlines = fc.oneof(
    ...sound.map((text) => spliced(text, pieces)),
    fc.anything({ withNullPrototype: true }),
    fc.date(),
  );
  await fuzz(deadlines, 3000, ['invalid_duration'], (deadline) => {
    const time = readBusinessTime(deadline, 'It');
    const ms = time ? time.days + time.ms : resolveDeadline(deadline, 0, 'It');
    expect(new Date(ms).toISOString()).toMatch(/^\d{4}-/);
  });
});

test('a document is accepted or refused', { timeout }, async () => {
  const deps = {
    scope: 'tenant:acme',
    canEncrypt: false,
    pace: async (compute) => compute(),
    checkPlan: () => ({ faults: [], requires: [], reserved: { actions: [], subjectKinds: ['Task'] } }),
    knownTaskTypes: async () => new Set(),
    describeTaskTypes: async () => '',
    formOfType: async () => undefined,
    whyUnknown: async () => undefined,
    replacedWorkflow: async () => undefined,
    isPublished: async () => false,
  };
  await fuzz(textsLike(document), 150, ['invalid_document', 'payload_too_large'], (text) =>
    checkDocument(text, deps),
  );
});

test.skipIf(!inject('serverUrl'))(
  'every HTTP request gets a result or a coded refusal',
  { timeout },
  async () => {
    const { send, api, known, errors } = await startEngine();
    const faults = new Map();
    const succeeded = new Set();
    const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => ({
        ...operation,
        path,
        method: method.toUpperCase(),
      })),
    );
    for (const [index, operation] of operations.entries()) {
      const { operationId } = operation;
      const count = 2 + 2 * operation.parameters.length + (operation.requestBody ? 8 : 0);
      const requests = requestsFor(operation, api.components.schemas, await known(operation));
      const tryRequest = async (request) => {
        const response = await send(request);
        const body =
          operationId === 'watchChanges' && response.ok
            ? await response.body.cancel()
            : await response.text();
        if (response.ok) succeeded.add(operationId);
        const isCoded = response.status < 500 && /"code":"\w+"/.test(body);
        if ((response.ok || isCoded) && errors.length === 0) return;
        const fault = `${operationId} gave ${response.status}: ${errors.splice(0)[0]}`;
        faults.set(
          fault.slice(0, 100),
          `${fault}\n${request.url.slice(0, 300)} ${request.body?.slice(0, 600)}`,
        );
      };
      const sample = fc.sample(requests, { ...rounds(count, index), unbiased: true });
      // A sound ask is held for ten seconds, since the run never replies.
      if (operation.path.endsWith('/asks')) await Promise.all(sample.map(tryRequest));
      else for (const request of sample) await tryRequest(request);
    }
    expect([...faults.values()]).toEqual([]);
    expect({}.polluted).toBeUndefined();
    expect(succeeded.size).toBeGreaterThan(0.75 * operations.length);
  },
);
