import { setTimeout as delay } from 'node:timers/promises';
import { createEngine } from 'batonflow';
import { long } from '../support/long.ts';
import { definitionLimits } from './definitions.ts';
import { optionLimits } from './options.ts';
import { runLimits, workflows } from './runs.ts';
import { quiet } from './stage.ts';
import { taskLimits, taskOptions } from './tasks.ts';

const database = process.env.DATABASE_URL;
const engine = await createEngine({
  ...taskOptions,
  database,
  workflows: [...workflows, ...taskOptions.workflows],
  logger: quiet,
});
await engine.start();

const query = (text) => engine.transaction(async (tx) => (await tx.query(text)).rows);
const tables = await query(
  `select tablename from pg_tables where schemaname = 'batonflow' and tablename <> 'workers'`,
);
// A row's xmin changes with each update.
const stamps = tables.map(
  ({ tablename }) =>
    `select '${tablename}' as name, count(*), sum(xmin::text::bigint) from batonflow.${tablename}`,
);
const stampOfRows = async () => (await query(stamps.join(' union all '))).map((row) => JSON.stringify(row));

async function idle() {
  const work = `select 1 from batonflow.runs where status <> 'stalled' and ready_at is not null
                union all select 1 from batonflow.outbox`;
  while ((await query(work)).length > 0) await delay(5);
}

async function faultsOf({ name, limit, far, code, attempt, margin, prepares }) {
  const faults = [];
  async function expectAt(amount, expected) {
    const error = await (async () => void (await attempt(amount)))().catch((thrown) => thrown);
    const outcome = error ? (error.code ?? error.name) : 'success';
    if (outcome !== expected)
      faults.push(
        `${name}: ${amount} gave ${outcome}, not ${expected}. ${error?.message.slice(0, 300) ?? ''}`,
      );
    else if (error?.message.length > 10_000) faults.push(`${name}: the refusal of ${amount} is huge.`);
  }
  await idle();
  const before = prepares || (await stampOfRows());
  for (const amount of [far, limit + (margin ?? 1)]) await expectAt(amount, code);
  const changed = prepares ? [] : (await stampOfRows()).filter((stamp) => !before.includes(stamp));
  if (changed.length > 0) faults.push(`${name}: a refusal changed ${changed}.`);
  for (const amount of margin ? [limit - margin] : [limit - 1, limit]) await expectAt(amount, 'success');
  return faults;
}

const table = [
  ...runLimits(engine),
  ...(await taskLimits(engine)),
  ...definitionLimits(engine),
  ...optionLimits(engine),
].filter((limit) => !limit.long || long);
const faults = [];
for (const row of table) {
  const began = performance.now();
  faults.push(...(await faultsOf(row)));
  console.log(`${row.name}: ${Math.round(performance.now() - began)} ms`);
}
await engine.close();
console.log(JSON.stringify({ tried: table.length, faults }));
