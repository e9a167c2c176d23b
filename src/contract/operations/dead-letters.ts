import { z } from 'zod';
import type { ErrorCode } from '../../core/errors.ts';
import { pageFields } from '../../core/paging.ts';
import { discardedFilterSchema } from '../../outbox/dead-letters.ts';
import { letterConditionsSchema, letterFilterSchema } from '../../runs/views/dead-letters.ts';
import { entryIdsSchema, letterSelectionSchema } from '../../services/letter-repairs.ts';
import { ignoredBody } from '../inputs.ts';
import { engineFields, engineInput, operation } from '../operation.ts';
import { actor, errorRecord, fieldIssue, instant, named, namedObject, pageOf, text } from '../schemas.ts';

export const deadLetter = namedObject('DeadLetter', {
  entryId: text,
  runId: z.guid().nullable(),
  target: text,
  payload: z.unknown(),
  attempts: z.int(),
  error: errorRecord,
  deadAt: instant,
  request: z
    .object({
      title: text.nullable(),
      key: text.nullable(),
      workflow: text,
      workflowTitle: text.nullable(),
      startedBy: actor,
    })
    .nullable(),
});

const discardedLetter = namedObject('DiscardedLetter', {
  ...deadLetter.pick({ entryId: true, runId: true, target: true }).shape,
  discardedBy: actor,
  discardedAt: instant,
});

const results = z.array(
  named(
    'LetterResult',
    z.discriminatedUnion('ok', [
      z.object({ entryId: text, ok: z.literal(true) }),
      z.object({
        entryId: text,
        ok: z.literal(false),
        error: z.object({ code: z.string<ErrorCode>(), message: text, issues: z.array(fieldIssue) }),
      }),
    ]),
  ),
);

const operators = ['runs:operate'] as const;
const chosen = {
  rights: operators,
  body: engineFields({ entryIds: entryIdsSchema }),
  output: z.object({ results }),
};
const matching = {
  description: 'It takes up to 200. Send it again with each `nextCursor`, until that is null.',
  rights: operators,
  body: engineFields({
    filter: letterSelectionSchema,
    limit: pageFields.limit.unwrap().optional(),
    cursor: pageFields.cursor,
  }),
  output: z.object({ results, nextCursor: text.nullable() }),
};
const byEntryId = { rights: operators, body: ignoredBody };

export const deadLetterOperations = {
  listDeadLetters: operation('GET /dead-letters', 'List deliveries that have used up their attempts', {
    rights: operators,
    query: engineInput(letterFilterSchema),
    output: pageOf(deadLetter),
  }),
  countDeadLetters: operation('GET /dead-letters/count', 'Count dead letters', {
    rights: operators,
    query: engineInput(letterConditionsSchema),
    output: namedObject('DeadLetterCount', {
      total: z.int(),
      capped: z.boolean(),
      runs: z.int(),
      targets: z.array(z.object({ target: text, count: z.int() })),
      deadBefore: instant,
    }),
  }),
  listDiscardedLetters: operation('GET /dead-letters/discarded', 'List who discarded which dead letter', {
    rights: operators,
    query: engineInput(discardedFilterSchema),
    output: pageOf(discardedLetter),
  }),
  retryDeadLetters: operation(
    'POST /dead-letters/bulk/retry',
    'Deliver up to 200 dead letters again',
    chosen,
  ),
  discardDeadLetters: operation('POST /dead-letters/bulk/discard', 'Discard up to 200 dead letters', chosen),
  retryMatchingLetters: operation(
    'POST /dead-letters/retry',
    'Retry the dead letters that meet a filter',
    matching,
  ),
  discardMatchingLetters: operation(
    'POST /dead-letters/discard',
    'Discard the dead letters that meet a filter',
    matching,
  ),
  retryDeadLetter: operation('POST /dead-letters/{entryId}/retry', 'Deliver a dead letter again', byEntryId),
  discardDeadLetter: operation('POST /dead-letters/{entryId}/discard', 'Discard a dead letter', byEntryId),
};
