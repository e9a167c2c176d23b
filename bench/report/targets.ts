import { figure, type Table } from './format.ts';

export interface Target {
  name: string;
  /** The two figures, of which the first is divided by the second. */
  of: [number | undefined, number | undefined];
  atLeast?: number;
  atMost?: number;
}

export function targetsTable(targets: Target[]): Table {
  const rows = targets.map(({ name, of: [first, second], atLeast, atMost }) => {
    const wanted = atLeast === undefined ? `at most ${atMost}` : `at least ${atLeast}`;
    if (first === undefined || second === undefined) return [name, wanted, undefined, 'not measured'];
    const ratio = first / second;
    const met = ratio >= (atLeast ?? 0) && ratio <= (atMost ?? Number.POSITIVE_INFINITY);
    return [name, wanted, `${figure(ratio)} (${figure(first)} / ${figure(second)})`, met ? 'met' : 'missed'];
  });
  return { title: 'Targets', columns: ['Ratio', 'Target', 'Measured', 'Result'], rows };
}
