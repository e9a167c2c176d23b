import { z } from 'zod';
import {
  bulkPreviewFields,
  bulkRestartFields,
  restartFields,
  restartPreviewFields,
  restartRefusals,
  runIdsSchema,
} from '../../restarts/restart.ts';
import { restartCauses, restartStepKinds } from '../../runs/storage/carried-steps.ts';
import { conditionsSchema } from '../../runs/views/runs.ts';
import { engineFields, engineInput, operation } from '../operation.ts';
import { duplicate, instant, namedObject, text, texts } from '../schemas.ts';

const refusal = z.object({ kind: z.enum(restartRefusals), message: text });

const planned = z.object({
  kind: z.enum(restartStepKinds),
  name: text,
  title: text.nullable(),
  plan: z.enum(['keep', 'repeat']),
  cause: z.enum(restartCauses),
  doubles: z.boolean().describe('It repeats although its effect stands.'),
  failsAgain: z
    .object({ dispatches: texts })
    .nullable()
    .describe(
      'It failed, and the run took these steps before it gave up. It is not taken again unless it is chosen.',
    ),
});

const restartStep = namedObject('RestartStep', {
  step: z.int(),
  ...planned.shape,
  at: instant,
  decision: z.object({ outcome: z.enum(['approved', 'rejected', 'completed']), by: texts }).nullable(),
  selectable: z.boolean().describe('Whether it can be given as `fromStep`.'),
});

const restartPage = namedObject('RestartPage', {
  restarted: z.array(z.object({ runId: z.guid(), newRunId: z.guid().nullable() })),
  skipped: z.array(refusal.extend({ runId: z.guid() })),
  steps: z.array(planned.extend({ count: z.int() })),
  nextCursor: text.nullable(),
});

const rights = ['runs:operate'] as const;
const filter = z.union([runIdsSchema, conditionsSchema]);

export const restartOperations = {
  previewRestart: operation('GET /runs/{runId}/restart', 'Read what a restart would keep and repeat', {
    rights,
    query: engineInput(z.strictObject(restartPreviewFields)),
    output: namedObject('RestartPreview', {
      refusal: refusal.nullable(),
      version: z.int().nullable(),
      previousVersion: z.int(),
      fromStep: z.int().nullable(),
      counts: z.object({ kept: z.int(), repeated: z.int(), doubled: z.int() }),
      steps: z.array(restartStep),
      nextCursor: text.nullable(),
    }),
  }),
  restartRun: operation(
    'POST /runs/{runId}/restart',
    'Start a new run that keeps the results of an ended one',
    {
      description: 'A repeat answers 200 with the same new run.',
      rights,
      body: engineFields(restartFields),
      keyField: 'idempotencyKey',
      status: 201,
      output: z.object({ runId: z.guid(), duplicate }),
    },
  ),
  previewRestarts: operation('POST /runs/restart-preview', 'Read what restarting a page of runs would do', {
    rights,
    body: engineFields({ filter, ...bulkPreviewFields }),
    output: restartPage,
  }),
  restartRuns: operation('POST /runs/restart', 'Restart a page of the runs that meet a filter', {
    rights,
    body: engineFields({ filter, ...bulkRestartFields }),
    keyField: 'idempotencyKey',
    output: restartPage,
  }),
};
