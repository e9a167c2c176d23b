import { z } from 'zod';
import { operation } from '../operation.ts';
import { text } from '../schemas.ts';

const ask = z.strictObject({
  name: text,
  payload: z.unknown().optional(),
  dedupKey: text.optional(),
  branch: text.optional(),
  waitSeconds: z.int().min(1).max(25).optional().describe('How long the request is held. 10 unless set.'),
});

const asking = {
  description:
    'If no reply has come within `waitSeconds`, the answer has `replied: false`. The signal is stored by then. ' +
    'To wait on, repeat the request with the `dedupKey` of that answer.',
  rights: ['runs:signal', 'runs:operate'],
  keyField: 'dedupKey',
  output: z.object({
    replied: z.boolean(),
    reply: z.unknown().optional(),
    dedupKey: text,
    message: text.optional().describe('Why there is no reply yet.'),
  }),
} as const;

export const askOperations = {
  askRun: operation('POST /runs/{runId}/asks', 'Signal a run, and wait for its reply', {
    ...asking,
    body: ask,
  }),
  askByKey: operation('POST /runs/asks', 'Signal the open run with a business key, and wait for its reply', {
    ...asking,
    body: ask.extend({ workflow: text, key: text }),
  }),
};
