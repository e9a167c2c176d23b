import { Console } from 'node:console';
import { readOptions } from '../../engine/options.ts';
import { loadConfig, storageOf } from '../load-config.ts';
import { Build } from './build.ts';
import { checkRun } from './check-run.ts';
import { readHistoryFile } from './history-file.ts';
import { Progress } from './progress.ts';
import type { RunSource } from './recorded-run.ts';
import { type Fault, jsonReport, type Report, textReport } from './report.ts';
import { storedRuns } from './stored-runs.ts';
import { Versions } from './versions.ts';

export interface CheckOptions {
  config: string;
  dataDir?: string;
  histories?: string;
  json?: boolean;
}

/** True if the code at hand can go on with every open run. */
export async function check(options: CheckOptions): Promise<boolean> {
  // What the configuration or a workflow prints must not end up in the report.
  globalThis.console = new Console(process.stderr);
  const config = await loadConfig(options.config);
  const storage =
    options.histories === undefined ? storageOf(config, options.dataDir) : { database: undefined };
  const settings = readOptions({ ...config, ...storage });
  const build = await Build.of(settings);
  const source = await (options.histories === undefined
    ? storedRuns(settings)
    : readHistoryFile(options.histories));
  try {
    return await checkAll(build, source, options.json ? jsonReport() : textReport());
  } finally {
    await source.close();
  }
}

async function checkAll(build: Build, source: RunSource, report: Report): Promise<boolean> {
  const progress = new Progress('Checking', source.expected);
  const versions = new Versions(build.workflows);
  let faultCount = 0;
  let stalled = 0;
  let countedAll = true;
  const fail = (fault: Fault): Promise<void> => {
    faultCount++;
    progress.clear();
    return report.fault(fault);
  };
  try {
    for await (const run of source.runs) {
      if ('unreadable' in run) {
        countedAll = false;
        await fail({ code: 'history_unreadable', message: run.unreadable });
        continue;
      }
      const { tenant, runId, workflow, version } = run;
      const problem = await checkRun(build, run);
      if (problem) await fail({ tenant, runId, workflow, version, source: run.source, ...problem });
      if (run.status === 'stalled') stalled++;
      versions.count(run);
      progress.tick();
    }
  } finally {
    progress.clear();
  }
  const ok = faultCount === 0;
  await report.end({ ok, runs: progress.done, faultCount, stalled, versions: versions.list(countedAll) });
  return ok;
}
