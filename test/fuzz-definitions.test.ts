import { createEngine, defineService, directoryOf } from 'batonflow';
import fc from 'fast-check';
import { expect, inject, onTestFinished, test } from 'vitest';
import { rights } from '../src/core/identity.ts';
import { awkwardText, mangle, mangling, spliced, toJsonText } from './fuzz/awkward.ts';
import { fuzz, textsLike, timeout } from './fuzz/outcomes.ts';
import { answer, document, form, holidayTable, policy, trial } from './fuzz/samples.ts';
import { emptyDatabase } from './support/storage.ts';

const people = ['ann', 'max', 'eve'].map((userId) => ({
  tenant: 'acme',
  userId,
  name: userId,
  roles: ['manager'],
}));
const refusals = ['invalid_argument', 'payload_too_large', 'unstorable_value'];
const parsed = (value) => JSON.parse(toJsonText(value) ?? 'null');
const like = (sound) => mangling.map((changes) => parsed(mangle(sound, changes)));

/** If `write` is refused, `read` gives what it gave before. */
async function allOrNothing(read, write) {
  const before = await read();
  try {
    return await write();
  } catch (error) {
    expect(await read()).toEqual(before);
    throw error;
  }
}

test.skipIf(!inject('serverUrl'))(
  'what is accepted works, and what is refused leaves nothing',
  { timeout },
  async () => {
    const errors = [];
    const engine = await createEngine({
      database: await emptyDatabase({ migrated: true }),
      directory: directoryOf(people),
      logger: { debug() {}, info() {}, warn() {}, error: ({ err }, message) => errors.push(err ?? message) },
    });
    onTestFinished(() => engine.close({ grace: 0 }));
    const { approvalPolicies, forms, calendar, documents, intake } = engine.as({ ...people[0], rights });
    const report = (error) => expect.soft(error).toBeUndefined();

    await fuzz(
      textsLike(policy),
      20,
      ['invalid_policy', ...refusals],
      async (text = '') => {
        const { name } = await allOrNothing(approvalPolicies.list, () => approvalPolicies.publish(text));
        const stored = await approvalPolicies.get(name);
        expect(stored.text).toBe(text);
        const { issues, warnings = [] } = await approvalPolicies.check(stored.policy);
        expect(issues).toEqual([]);
        const preview = approvalPolicies.preview(name, {
          requester: 'eve',
          contextData: stored.policy.sample,
        });
        // A sample that would stall is published with a warning.
        if (stored.policy.sample && !warnings.some(({ message }) => message.includes('the sample')))
          expect((await preview.catch(expect.unreachable)).stages).toHaveLength(stored.policy.stages.length);
        else await preview.catch(() => {});
      },
      [JSON.stringify(policy)],
    ).catch(report);

    await fuzz(
      textsLike(form),
      15,
      ['invalid_form', ...refusals],
      async (text = '') => {
        const { name } = await allOrNothing(forms.list, () => forms.publish(text));
        expect((await forms.publish(text).catch(expect.unreachable)).duplicate).toBe(true);
        expect((await forms.get(name)).name).toBe(name);
      },
      [JSON.stringify(form)],
    ).catch(report);

    const pieces = fc.oneof(awkwardText, fc.constantFrom(...'019;,"\n'));
    await fuzz(
      spliced(holidayTable, pieces),
      15,
      ['invalid_holiday_file', ...refusals],
      async (text) => {
        const options = { replace: true, endDate: 'included' };
        const { holidays } = await allOrNothing(calendar.get, () => calendar.importHolidays(text, options));
        expect((await calendar.get()).holidays).toEqual(holidays.map(({ date }) => date));
      },
      [holidayTable],
    ).catch(report);

    const week = {
      timeZone: 'Europe/Berlin',
      hours: { monday: ['09:00-12:00', '13:00-17:00'] },
      holidays: ['2030-12-25'],
    };
    await fuzz(
      like(week),
      15,
      ['invalid_calendar', ...refusals],
      async (change) => {
        const saved = await allOrNothing(calendar.get, () => calendar.set(change));
        expect(await calendar.get()).toEqual(saved);
        const from = new Date('2030-01-07T09:00:00Z');
        expect(await calendar.resolve('1 business hour', { from }).catch(expect.unreachable)).toSatisfy(
          (at) => at > from,
        );
      },
      [week],
    ).catch(report);
    await calendar.reset();

    await documents.publish({ ...document, startableBy: 'anyone', inputForm: {} });
    await fuzz(
      like({ sum: 20, ...answer }),
      15,
      ['invalid_input', ...refusals],
      async (input) => {
        const draft = async () => (await intake.get('own')).draft;
        const { revision } = await allOrNothing(draft, () => intake.saveDraft('own', input));
        expect((await draft()).revision).toBe(revision);
        await intake.preview('own', input);
      },
      [{ sum: 20 }, '\0'.repeat(2e6)],
    ).catch(report);

    for (const version of ['1.0.0', 'one', {}, [1], true]) {
      const issues = [{ path: 'version' }];
      await expect(documents.publish({ ...document, version })).rejects.toMatchObject({ issues });
    }

    const trials = fc.oneof(
      fc.tuple(like(document), fc.constant(trial)),
      fc.tuple(fc.constant(document), like(trial)),
    );
    expect((await documents.try(document, trial)).isOver).toBe(true);
    const codes = [
      'invalid_document',
      'invalid_input',
      'invalid_form_data',
      'invalid_payload',
      'forbidden',
      'run_ended',
      'signal_not_declared',
      'task_closed',
      'task_not_found',
      ...refusals,
    ];
    await fuzz(
      trials,
      20,
      codes,
      async ([tried, options]) => {
        const { events, startAt, now } = await documents.try(tried, options);
        const times = [startAt, ...events.map(({ at }) => at), now].map(Number);
        expect(times).toEqual(times.toSorted((one, other) => one - other));
      },
      [[document, trial]],
    ).catch(report);
    expect((await engine.as({ ...people[0], rights }).runs.list()).items).toEqual([]);
    expect(errors).toEqual([]);
  },
);

test('a rate limit is taken or refused', { timeout }, async () => {
  await fuzz(
    like({ limit: 5, per: '1 day', perTenant: true }),
    100,
    ['invalid_configuration'],
    (rateLimit) => {
      defineService('own', { ping: { rateLimit, handle() {} } });
      if (!rateLimit) return;
      expect(Object.keys(rateLimit).filter((key) => !/^(limit|per|perTenant)$/.test(key))).toEqual([]);
      expect(rateLimit.limit).toSatisfy((limit) => Number.isInteger(limit) && limit > 0 && limit < 2 ** 31);
    },
  );
});
