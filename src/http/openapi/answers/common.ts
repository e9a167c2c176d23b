import { z } from 'zod';
import type * as client from '../../../client/index.ts';
import type { ErrorRecord } from '../../../core/error-record.ts';
import { rights } from '../../../core/identity.ts';
import { componentNames, describing } from '../components.ts';

export const text = z.string();
export const texts = z.array(text);
export const flag = z.boolean();
export const count = z.int();
export const uuid = z.guid();
export const instant = z.iso.datetime();
export const anything = z.unknown();
export const fields = z.record(text, anything);
export const fieldPath = z.array(z.union([text, count]));
export const duplicate = flag.describe('This repeats an earlier request, and changed nothing.');

export function pageOf(item: z.ZodType): z.ZodType<client.Page<unknown>> {
  return z.object({
    items: z.array(item),
    nextCursor: text.nullable().describe('The `cursor` of the next page, or null on the last.'),
  });
}

const onBehalfOf = text.optional();

export const actor = describing<client.Actor>('Actor')(
  z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('user'), userId: text, onBehalfOf }),
    z.object({ kind: z.literal('service'), serviceId: text, onBehalfOf }),
    z.object({ kind: z.literal('system'), reason: text, onBehalfOf }),
    z.object({ kind: z.enum(['degraded', 'none']) }),
  ]),
);

export const errorRecord: z.ZodType<ErrorRecord> = z.object({
  name: text,
  message: text,
  code: z.union([text, z.number()]).optional(),
  cause: z.lazy(() => errorRecord).optional(),
});
describing<ErrorRecord>('ErrorRecord')(errorRecord);

export const fieldIssue = describing<client.FieldIssue>('FieldIssue')(
  z.object({ path: text.describe('As in `lines[2].amount`, and empty for the whole value.'), message: text }),
);

export const problem = z
  .object({
    title: text,
    status: count,
    code: text.describe('Match on this, as `detail` may be reworded.'),
    detail: text,
    issues: z.array(fieldIssue),
  })
  .describe('A refusal or a failure, as RFC 9457 problem details.')
  .register(componentNames, { id: 'Problem' });

const caller = z.object({ tenant: text, roles: texts, rights: z.array(z.enum(rights)), hasDirectory: flag });

export const me = z.union([
  describing<client.Me>('Me')(caller.extend({ userId: text, canSignOut: flag.optional() })),
  describing<client.ServiceMe>('ServiceMe')(caller.extend({ serviceId: text })),
]);
