import type { Bench } from '../harness/bench.ts';
import type { Table } from '../report/format.ts';
import type { Target } from '../report/targets.ts';

export interface Findings {
  /** Tables of the same title are joined, and a row that several workloads give is shown once. */
  tables: Table[];
  targets: Target[];
}

export type Workload = (bench: Bench) => Promise<Findings>;
