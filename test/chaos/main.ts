// npm run chaos -- [--seed N] [--runs N] [--faults N] [--minutes N] [--size N] [--acts text] [--safeguard text]
//   [--only server|embedded|hostile|checker]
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
    minutes: text('Infinity'),
    size: text('1'),
    acts: text(''),
    safeguard: text(''),
    only: text(),
  },
});
const [seed, runs, faults] = [values.seed, Number(values.runs), Number(values.faults)];
const givenUrl = process.env.TEST_DATABASE_URL;
function progress({ runs, faults }) {
  const began = Date.now();
  return ({ open, failed, lastFailure, runs: made }, struck, hostile) => {
    const [seconds, mebibytes] = [(Date.now() - began) / 1000, process.memoryUsage.rss() / 2 ** 20].map(
      Math.round,
    );
    const [oldest] = open;
    const since = oldest ? `, from ticket ${oldest.caller.ticket} (${oldest.name}) on` : '';
    console.log(
      `  ${seconds} s: ${made} of ${runs} runs, ${struck} of ${faults} faults, ${mebibytes} MiB; ${failed} plays failed, and ${open.size} are open${since}`,
    );
    if (lastFailure) console.log(`    The last to fail: ${lastFailure}`);
    if (hostile.failures.length > 0) console.log(`    The last act to fail: ${hostile.failures.at(-1)}`);
  };
}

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
  const report = await runChaos({
    ...wanted,
    seed,
    maxMs: values.minutes * 60_000,
    keepsEvidence: true,
    onProgress: progress(wanted),
  });
  console.log(`  ${report.runs} runs in ${report.seconds} s: ${listed(report.statuses)}`);
  console.log(`  tasks: ${listed(report.outcomes)}`);
  console.log(
    `  ${report.payments} purchases paid, ${report.restarts} restarted; shared tasks: ${listed(report.sharedTasks)}`,
  );
  console.log(`  answers and changes: ${listed(Object.fromEntries(Object.entries(report.attempts).sort()))}`);
  console.log(`  plays: ${listed(report.scenarios)}`);
  console.log(`  the most at once under each limit: ${listed(report.peaks)}`);
  console.log(
    `  ${report.hostileActs.length} acts of the hostile tenant; ${report.callsWithNoWorker ?? 'no'} calls in a process with no worker`,
  );
  console.log(`  ${report.faults} faults: ${listed(report.struck)}`);
  console.log(`  ${report.forcedStops} workers were killed in a deploy, because they were slow to stop`);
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
  const report = await runHostile({ on, seed, acts, size: Number(values.size), keepsEvidence: true, onWave });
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
    const chosen = Object.entries(sabotages).filter(([name]) => name.includes(values.safeguard));
    if (chosen.length === 0)
      throw new Error(`--safeguard takes part of one of: ${Object.keys(sabotages).join('; ')}.`);
    for (const [safeguard, sabotage] of chosen) {
      const { breaches, seconds } = await runChaos({
        on: 'server',
        runs: sabotage.faults ? 120 : 60,
        faults: sabotage.faults ? 6 : 0,
        seed,
        sabotage: safeguard,
        patienceMs: sabotage.strands ? 5000 : undefined,
      });
      const { [sabotage.breaks]: found = [], ...others } = breaches;
      verdict(
        found.length > 0,
        `Unless ${safeguard}, it finds ${found.length} breaches in ${seconds} s of: ${sabotage.breaks}`,
      );
      if (found.length > 0) console.log(`         ${found[0]}`);
      for (const [rule, { length }] of Object.entries(others))
        console.log(`         And ${length} of: ${rule}`);
    }
  },
};

if (values.only && !parts[values.only]) throw new Error(`--only takes ${Object.keys(parts).join(', ')}.`);
console.log(`Seed ${seed}`);
for (const [name, part] of Object.entries(parts)) if ((values.only ?? name) === name) await part();
process.exit();
