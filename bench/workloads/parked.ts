import type { ParkedReading } from '../measurements/parked.ts';
import { figure, type Table } from '../report/format.ts';
import { type SystemName, systemTitles } from '../setup.ts';
import type { Workload } from './workload.ts';

export const parked: Workload = async (bench) => {
  const rows: Table['rows'] = [];
  const park = (system: SystemName, runs: number): Promise<ParkedReading | undefined> => {
    const label = `${figure(runs)} parked`;
    return bench.measure(system, { label, measurement: 'parked', options: { runs } }, (reading) => {
      const { rssMb, heapMb, serverRssMb, restartMs } = reading;
      const server = serverRssMb ? `, its server's RSS ${figure(serverRssMb)} MB` : '';
      console.log(
        `  ${system}, ${label}: RSS ${figure(rssMb)} MB, heap ${figure(heapMb)} MB${server}, restart ${figure(restartMs)} ms`,
      );
      rows.push([systemTitles[system], runs, rssMb, heapMb, serverRssMb, restartMs]);
    });
  };
  const ours = await park('batonflow', 20_000);
  const tenfold = await park('batonflow', 200_000);
  const dbos = await park('dbos', 20_000);
  await park('restate', 20_000);
  const columns = ['System', 'Runs', 'RSS MB', 'Heap MB', "Own server's RSS MB", 'Restart ms'];
  return {
    tables: [{ title: 'Parked', columns, rows }],
    targets: [
      { name: "parked: RSS to DBOS's", of: [ours?.rssMb, dbos?.rssMb], atMost: 0.25 },
      { name: 'parked: RSS at 200,000 to that at 20,000', of: [tenfold?.rssMb, ours?.rssMb], atMost: 1.2 },
      { name: "parked: DBOS's restart to Batonflow's", of: [dbos?.restartMs, ours?.restartMs], atLeast: 20 },
    ],
  };
};
