import { Registry } from 'prom-client';
import { type CensusParts, takeCensus } from './census.ts';
import { readingsOf, setGauges } from './gauges.ts';
import { readQueues } from './queues.ts';

// A reading takes at most a hundredth of a connection's time, however large the tables and however often it is asked for.
const keptPerMsTaken = 100;
// Quicker ones are not worth keeping.
const minCostlyMs = 50;

/** Gives the Prometheus text of a process's counters and of the database's gauges. */
export function metricsReader(
  counters: Registry,
  parts: CensusParts & { isEmbeddedWorker(): boolean },
): () => Promise<string> {
  const queues = sparingly(() => readQueues(parts.database));
  const census = sparingly(() => takeCensus(parts));
  return async () => {
    const gauges = new Registry();
    let up = 1;
    try {
      const waiting = await queues();
      const workers = waiting.workers + Number(parts.isEmbeddedWorker());
      setGauges(gauges, readingsOf({ ...waiting, workers }, await census()));
    } catch (err) {
      parts.logger.warn({ err }, 'The gauges could not be read');
      up = 0;
    }
    setGauges(gauges, { database_up: ['Whether this process could read the gauges from the database.', up] });
    return Registry.merge([counters, gauges]).metrics();
  };
}

/** Callers share a reading that is under way, or that was costly and is still recent. */
function sparingly<Reading>(read: () => Promise<Reading>): () => Promise<Reading> {
  let last: Promise<Reading> | undefined;
  let keptUntil = 0;
  return () => {
    const began = performance.now();
    if (last && began < keptUntil) return last;
    keptUntil = Number.POSITIVE_INFINITY;
    last = read();
    last.then(
      () => {
        const takenMs = performance.now() - began;
        keptUntil = takenMs < minCostlyMs ? 0 : began + takenMs * keptPerMsTaken;
      },
      () => {
        keptUntil = 0;
      },
    );
    return last;
  };
}
