import { sql } from '../sql.ts';
import { apiKeysSchema } from './001-api-keys.ts';
import { attachmentsSchema } from './001-attachments.ts';
import { calendarsSchema } from './001-calendars.ts';
import { channelsSchema } from './001-channels.ts';
import { collaborationSchema } from './001-collaboration.ts';
import { definitionsSchema } from './001-definitions.ts';
import { encryptionSchema } from './001-encryption.ts';
import { initialSchema } from './001-initial.ts';
import { retentionSchema } from './001-retention.ts';
import { schedulesSchema } from './001-schedules.ts';
import { tasksSchema } from './001-tasks.ts';
import { approvalsSchema } from './002-approvals.ts';
import { askChanges } from './002-asks.ts';
import { concurrencyChanges } from './002-concurrency.ts';
import { deciderChanges, firstSweeps } from './002-deciders.ts';
import { definitionDraftChanges } from './002-definition-drafts.ts';
import { directTaskChanges } from './002-direct-tasks.ts';
import { executorChanges } from './002-executor.ts';
import { hookChanges } from './002-hooks.ts';
import { intakeChanges } from './002-intake.ts';
import { outboxChanges } from './002-outbox.ts';
import { rateLimitsSchema } from './002-rate-limits.ts';
import { requestChanges } from './002-requests.ts';
import { restartChanges } from './002-restarts.ts';
import { roundChanges } from './002-rounds.ts';
import { runGrowthChanges } from './002-run-growth.ts';
import { runListChanges } from './002-run-lists.ts';
import { safeDefaults } from './002-safe-defaults.ts';
import { sharedTaskChanges } from './002-shared-tasks.ts';
import { shutOut } from './002-shut-out.ts';
import { taskChanges } from './002-tasks.ts';
import { alterInUse, atSwitch, type Step } from './steps.ts';

/** One entry for each schema version. An entry that has been released never changes. */
export const migrations: Step[][] = [
  [
    atSwitch(
      [],
      sql`${initialSchema} ${definitionsSchema} ${tasksSchema} ${calendarsSchema} ${attachmentsSchema}
      ${collaborationSchema} ${schedulesSchema} ${retentionSchema} ${encryptionSchema} ${channelsSchema} ${apiKeysSchema}`,
    ),
  ],
  [
    ...shutOut,
    ...safeDefaults,
    ...executorChanges,
    ...hookChanges,
    ...outboxChanges,
    ...rateLimitsSchema,
    ...runGrowthChanges,
    ...runListChanges,
    ...concurrencyChanges,
    ...taskChanges,
    ...deciderChanges,
    ...roundChanges,
    ...sharedTaskChanges,
    ...directTaskChanges,
    ...approvalsSchema,
    ...askChanges,
    ...restartChanges,
    ...requestChanges,
    ...intakeChanges,
    ...definitionDraftChanges,
    // The planner knows nothing of the new columns until a tenth of the rows have changed.
    alterInUse(['runs'], sql`analyze batonflow.runs;`),
    alterInUse(['workflow_tasks'], sql`analyze batonflow.workflow_tasks;`),
    firstSweeps,
  ],
];
