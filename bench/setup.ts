export const systemTitles = { batonflow: 'Batonflow', dbos: 'DBOS', restate: 'Restate' } as const;
export type SystemName = keyof typeof systemTitles;
export const systemNames = Object.keys(systemTitles) as SystemName[];

/** What a measurement's process is told. */
export interface Setup {
  system: SystemName;
  /** A fresh database. Restate and the embedded database have none. */
  databaseUrl?: string;
  /** An empty directory, for those two. */
  directory: string;
  /** Another database on the same server, from which to read its counters. Only on the benchmark's own server. */
  meterUrl?: string;
  /** The system's own server. */
  serverProgram?: string;
  /** Multiplies the size of every workload. */
  scale: number;
  /** Where CPU profiles go: a path, to which each process adds its own ending. */
  profile?: string;
  /** Its runs wait for long, which a peer may be tuned for. */
  longWaits?: boolean;
}

export function scaled({ scale }: Pick<Setup, 'scale'>, count: number): number {
  return Math.max(1, Math.round(count * scale));
}

export const tenant = 'bench';
