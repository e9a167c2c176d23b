import { readOptions } from '../../engine/options.ts';
import { loadConfig, storageOf } from '../load-config.ts';
import { writeHistoryFile } from './history-file.ts';
import { Progress } from './progress.ts';
import type { RecordedRun } from './recorded-run.ts';
import { counted } from './report.ts';
import { storedRuns } from './stored-runs.ts';

export async function exportHistories(
  file: string,
  options: { config: string; dataDir?: string },
): Promise<void> {
  const source = await storedRuns(readOptions(storageOf(await loadConfig(options.config), options.dataDir)));
  const progress = new Progress('Exporting', source.expected);
  async function* runs(): AsyncGenerator<RecordedRun> {
    for await (const run of source.runs) {
      progress.tick();
      yield run;
    }
  }
  try {
    await writeHistoryFile(file, runs());
  } finally {
    progress.clear();
    await source.close();
  }
  console.log(`Wrote ${counted(progress.done, 'open run')} to ${file}.`);
}
