import type { Command } from 'commander';
import { addForms } from './forms.ts';
import { addKeys } from './keys.ts';
import { addOutbox } from './outbox.ts';
import { addRuns } from './runs.ts';
import { addTasks } from './tasks.ts';
import { addWorkflows } from './workflows.ts';

export function addManageCommands(program: Command): void {
  for (const add of [addRuns, addTasks, addForms, addWorkflows, addOutbox, addKeys]) add(program);
}
