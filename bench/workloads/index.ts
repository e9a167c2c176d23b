import { crowd, crowdInTeams } from './crowd.ts';
import { designer } from './designer.ts';
import { fairness } from './fairness.ts';
import { firstLoad } from './first-load.ts';
import { growth } from './growth.ts';
import { hostile } from './hostile.ts';
import { inbox } from './inbox.ts';
import { long } from './long.ts';
import { migration } from './migration.ts';
import { parked } from './parked.ts';
import { shared } from './shared.ts';
import { throughputWorkloads } from './throughput.ts';
import { wake } from './wake.ts';
import type { Workload } from './workload.ts';

export const workloads: Record<string, Workload> = {
  ...throughputWorkloads,
  wake,
  parked,
  inbox,
  crowd,
  'crowd-teams': crowdInTeams,
  'first-load': firstLoad,
  long,
  growth,
  shared,
  fairness,
  hostile,
  designer,
  migration,
};
