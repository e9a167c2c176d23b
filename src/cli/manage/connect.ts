import { hasCode } from '../../core/errors.ts';
import type { Settings } from '../../engine/options.ts';
import { askHolder } from './control-client.ts';
import { type Apis, answerWith, apisOver, type Scope } from './host.ts';
import { openCurrent } from './settings.ts';

/** Gives `work` the database, directly or through the process that holds it. */
export async function withApis<Result>(
  settings: Settings,
  { scope = {}, writes = false }: { scope?: Scope; writes?: boolean },
  work: (apis: Apis) => Promise<Result>,
): Promise<Result> {
  const database = await openCurrent(settings).catch((error) => {
    if (!hasCode(error, 'data_dir_locked')) throw error;
  });
  if (!database) return work(apisOver(askHolder(settings.dataDir), scope));
  const host = await (await import('./own-host.ts')).ownHost(settings, database, writes);
  return work(apisOver(answerWith(host, settings.dataDir), scope)).finally(host.close);
}
