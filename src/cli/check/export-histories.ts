import { readOptions } from '../../engine/options.ts';
import { loadConfig, storageOf } from '../load-config.ts';
import { writeHistoryFile } from './history-file.ts';
import { counted } from './report.ts';
import { RunCounter } from './run-counter.ts';
import type { Dependent } from './source.ts';
import { storedSource } from './stored-source.ts';

export async function exportHistories(
  file: string,
  options: { config: string; dataDir?: string },
): Promise<void> {
  const source = await storedSource(
    readOptions(storageOf(await loadConfig(options.config), options.dataDir)),
  );
  const progress = new RunCounter('Exporting', source.expectedRuns);
  async function* items(): AsyncGenerator<Dependent> {
    for await (const item of source.items) {
      if ('runId' in item) progress.tick();
      yield item;
    }
  }
  try {
    await writeHistoryFile(file, items());
  } finally {
    progress.clear();
    await source.close();
  }
  console.log(`Wrote ${counted(progress.done, 'open run')} to ${file}.`);
}
