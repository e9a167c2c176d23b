// npm run chaos -- [--seed N] [--runs N] [--faults N] [--size N] [--acts text] [--only server|embedded|hostile|checker]
import { parseArgs } from 'node:util';
import { runChaos } from './chaos.ts';
import { faults as allFaults } from './faults.ts';
import { actNames, runHostile } from './hostile.ts';
import { sabotages } from './sabotage.ts';
import { shortfalls } from './shortfalls.ts';

const text = (preset) => ({ type: 'string', default: preset });
const { values } = parseArgs({
  options: {
    seed: text(`${Date.now() % 1e6}`),
    runs: text('20000'),
    faults: text('200'),
    size: text('1'),
    acts: text(''),
    only: text(),
  },
});
const [seed, runs, faults] = [values.seed, Number(values.runs), Number(values.faults)];
const givenUrl = process.env.TEST_DATABASE_URL;
const onProgress = (plays, struck) =>
  process.stderr.isTTY && process.stderr.write(`  ${plays} workflows, ${struck} faults\r`);
const listed = (counts) =>
  Object.entries(counts)
    .map(([name, count]) => `${name} ${count}`)
    .join(', ');

function verdict(passes, line) {
  console.log(`  ${passes ? 'ok  ' : 'FAIL'} ${line}`);
  if (!passes) process.exitCode = 1;
}

async function trial(title, wanted) {
  console.log(title);
  const report = await runChaos({ ...wanted, seed, onProgress });
  console.log(`  ${report.runs} runs in ${report.seconds} s: ${listed(report.statuses)}`);
  console.log(`  tasks: ${listed(report.outcomes)}`);
  console.log(`  ${report.payments} purchases paid; shared tasks: ${listed(report.sharedTasks)}`);
  console.log(`  answers and changes: ${listed(Object.fromEntries(Object.entries(report.attempts).sort()))}`);
  console.log(`  ${report.faults} faults: ${listed(report.struck)}`);
  const spared = Object.keys(allFaults).filter((kind) => !(kind in report.struck));
  if (spared.length > 0) console.log(`  not possible here: ${spared.join(', ')}`);
  console.log(
    `  ${report.deliveries} deliveries, ${report.repeatedDeliveries} of them repeats after a fault; faults made callers repeat ${report.repeatedCalls} calls`,
  );
  judge(report.breaches, shortfalls(report, wanted));
}

async function hostileTrial(title, on) {
  console.log(title);
  const acts = actNames.filter((name) => name.includes(values.acts));
  if (acts.length === 0) throw new Error(`--acts takes part of one of: ${actNames.join('; ')}.`);
  const onWave = (wave, ms) => console.log(`  ${wave}: ${Math.round(ms / 1000)} s`);
  const report = await runHostile({ on, seed, acts, size: Number(values.size), onWave });
  console.log(
    `  ${report.acts.length} acts and ${report.plantedCrashes} planted crashes in ${report.seconds} s`,
  );
  console.log(`  ${report.runs} runs of the quiet tenants: ${listed(report.statuses)}`);
  const spared = acts.filter((name) => ![...report.acts, ...report.missing].includes(name));
  if (spared.length > 0) console.log(`  not possible here: ${spared.join(', ')}`);
  judge(
    report.breaches,
    report.missing.length > 0 ? [`These acts did not end: ${report.missing.join('; ')}`] : [],
  );
}

function judge(breaches, lacks) {
  for (const [rule, details] of Object.entries(breaches))
    verdict(
      false,
      `${rule}: ${details.length} breaches\n${details
        .slice(0, 5)
        .map((each) => `         ${each}`)
        .join('\n')}`,
    );
  for (const shortfall of lacks) verdict(false, shortfall);
  if (Object.keys(breaches).length === 0) verdict(true, 'Every rule holds');
}

const parts = {
  server: () =>
    trial(`Three workers on ${givenUrl ? 'TEST_DATABASE_URL' : 'a primary with a synchronous standby'}`, {
      on: givenUrl || 'server',
      runs,
      faults,
    }),
  embedded: () =>
    trial('One worker on the embedded database', {
      on: 'embedded',
      runs: Math.ceil(runs / 10),
      faults: Math.ceil(faults / 10),
    }),
  async hostile() {
    await hostileTrial('A hostile tenant, with three workers on a server', givenUrl || 'server');
    await hostileTrial('A hostile tenant, with one worker on the embedded database', 'embedded');
  },
  async checker() {
    console.log('The checker, with a safeguard taken out');
    for (const [safeguard, sabotage] of Object.entries(sabotages)) {
      const { breaches } = await runChaos({
        on: 'server',
        runs: 200,
        faults: sabotage.faults ? 12 : 0,
        seed,
        sabotage: safeguard,
        patienceMs: 5000,
      });
      const found = breaches[sabotage.breaks]?.length ?? 0;
      verdict(found > 0, `Unless ${safeguard}, it finds ${found} breaches of: ${sabotage.breaks}`);
    }
  },
};

if (values.only && !parts[values.only]) throw new Error(`--only takes ${Object.keys(parts).join(', ')}.`);
console.log(`Seed ${seed}`);
for (const [name, part] of Object.entries(parts)) if ((values.only ?? name) === name) await part();
process.exit();
