import { markdown, type Table } from '../report/format.ts';
import type { Workload } from './workload.ts';

export const migration: Workload = async (bench) => {
  const reading = await bench.measure('batonflow', { label: 'migration', measurement: 'migration' });
  if (!reading) return { tables: [], targets: [] };
  const { rows, ms, writes, p99Ms, longestMs } = reading;
  const table: Table = {
    title: 'Migrating from 0.1.0 while it writes',
    columns: ['Runs, and as many tasks', 'Whole time s', 'Writes meanwhile', 'p99 ms', 'Longest write ms'],
    rows: [[rows, ms / 1000, writes, p99Ms, longestMs]],
  };
  console.log(markdown(table));
  return { tables: [table], targets: [] };
};
