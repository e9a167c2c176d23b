import { z } from 'zod';
import { stageStatuses } from '../../tasks/progress.ts';
import { instant, namedObject, text, texts } from '../schemas.ts';

// What the requester's view and a task's progress share.

export const replyFile = z.object({ attachmentId: text, name: text, type: text, size: z.int() });
export const holders = z.object({ users: texts, roles: texts, requesterManager: z.boolean() });

export const requestStage = namedObject('RequestStage', {
  name: text,
  approvalId: text.nullable(),
  taskId: z.guid().nullable(),
  round: z.int(),
  status: z.enum(stageStatuses),
  isDeciding: z.boolean(),
  parallel: z.boolean(),
  quorum: z.int(),
  with: holders.nullable(),
  covers: z.array(z.object({ userId: text, substitute: text })).optional(),
  needsAttention: z.boolean(),
  needsReply: z.boolean(),
  votes: z.array(
    z.object({
      userId: text,
      onBehalfOf: text.nullable(),
      outcome: z.enum(['approved', 'rejected', 'completed']),
      reason: text.nullable(),
      at: instant,
    }),
  ),
  startedAt: instant.nullable(),
  endedAt: instant.nullable(),
  canOpen: z.boolean(),
});

export const requestMessage = namedObject('RequestMessage', {
  kind: z.enum(['question', 'reply', 'comment']),
  taskId: z.guid(),
  stage: text,
  round: z.int(),
  userId: text,
  onBehalfOf: text.nullable(),
  text,
  files: z.array(replyFile),
  at: instant,
});

const contextValues = z.object({ value: z.record(text, z.unknown()), labels: z.record(text, text) });

export const amendment = namedObject('Amendment', {
  round: z.int(),
  reason: text.nullable(),
  at: instant,
  changes: z.array(z.object({ path: text, before: z.unknown().optional(), after: z.unknown().optional() })),
  hasHiddenChanges: z.boolean(),
  context: z.object({ before: contextValues, after: contextValues }).optional(),
});
