import { z } from 'zod';
import { idSchema } from '../../core/validation.ts';
import { rightsFor } from '../../tasks/rules/access.ts';
import { assignmentSchema } from '../../tasks/schemas.ts';
import { changeableFields, ruleFields } from '../../tasks/workflow/request.ts';
import { deadline } from '../inputs.ts';
import { engineInput, operation } from '../operation.ts';
import { actor, duplicate, instant, jsonObject, namedObject, text } from '../schemas.ts';
import { ownTasksNote, priority, taskStatus, voteFields } from './tasks.ts';

const escalation = z.strictObject({
  after: deadline,
  to: assignmentSchema.extend({ assigneeManager: z.boolean().optional() }).optional(),
  priority: priority.optional(),
});

const request = z.strictObject({
  taskType: idSchema.optional().describe('Required without a form.'),
  form: z
    .strictObject({
      name: text.optional(),
      jsonSchema: jsonObject,
      uiSchema: jsonObject.optional(),
      defaultValues: jsonObject.optional(),
    })
    .optional(),
  contextData: jsonObject.optional(),
  ...changeableFields,
  ...ruleFields,
  exclude: ruleFields.exclude.describe(
    'The ids of people who must not decide, such as the person for whom a service asks. A directory must know each.',
  ),
  priority: priority.optional(),
  dueDate: deadline.nullish(),
  remindAfter: z.union([deadline, z.array(deadline)]).optional(),
  escalate: z.union([escalation, z.array(escalation)]).optional(),
  expireAfter: deadline.optional(),
  decideByLink: z.boolean().optional(),
  idempotencyKey: idSchema.optional(),
});

const result = namedObject('TaskResult', {
  taskId: z.guid(),
  outcome: z.enum(['approved', 'rejected', 'completed', 'expired', 'canceled']),
  actor,
  at: instant,
  data: z.unknown().optional().describe('The deciding answer. A task that expired or was canceled has none.'),
  votes: z.array(z.object(voteFields)).optional(),
});

export type SentResult = z.output<typeof result>;

export const directTaskOperations = {
  createTask: operation('POST /tasks', 'Ask a person, with no workflow', {
    description: "The request is held to what a tenant's document may do.",
    rights: ['tasks:create'],
    body: engineInput(request),
    keyField: 'idempotencyKey',
    status: 201,
    output: z.object({ taskId: z.guid(), duplicate }),
  }),
  getTaskResult: operation('GET /tasks/{taskId}/result', 'Read how a task has ended', {
    description: `\`result\` is null while the task is open. ${ownTasksNote}`,
    rights: [...rightsFor('view'), 'tasks:create'],
    query: z.strictObject({
      waitSeconds: z.int().min(0).max(25).optional().describe('Holds the request while the task is open.'),
    }),
    output: z.object({ status: taskStatus, result: result.nullable() }),
  }),
};
