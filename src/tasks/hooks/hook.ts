import { z } from 'zod';
import type { FieldIssue } from '../../core/errors.ts';
import type { Channel } from '../../core/identity.ts';
import { truncateText } from '../../core/text.ts';
import { check, functionSchema } from '../../core/validation.ts';
import type { Tx } from '../../database/sql.ts';
import type { Outcome, TaskSummary, Vote } from '../task.ts';

/** The answer that ends a task. */
export interface HookedAnswer<Data = Record<string, unknown>, Context = Record<string, unknown>> {
  /** What is written with it commits with the answer. It stops working when the hook ends or runs out of time. */
  tx: Tx;
  tenant: string;
  /** Its context is whole, whatever the person's roles hide. */
  task: Pick<
    TaskSummary,
    'taskId' | 'runId' | 'workflow' | 'taskType' | 'title' | 'createdBy' | 'sharedKey'
  > & {
    contextData: Context;
  };
  actor: Vote['actor'];
  /** As the workflow will get it. */
  data: Data;
  outcome: Outcome;
  channel: Channel;
  /** Aborts when the hook runs out of time. */
  signal: AbortSignal;
}

/** The host's part in the tasks of one type. */
export interface TaskHook {
  /** It may repeat after a rollback, and commits at most once. If it throws, neither it nor the answer has an effect. */
  // biome-ignore lint/suspicious/noExplicitAny: each type of task has an answer and a context of its own
  onAnswer(answer: HookedAnswer<any, any>): unknown;
  /** Lets tenants' own documents and policies ask for tasks of this type, with a context of their choosing. */
  openToTenants?: boolean;
}

const shape = z.object({ onAnswer: functionSchema(), openToTenants: z.boolean().optional() });

export const taskHookSchema: z.ZodType<TaskHook> = z.custom<TaskHook>(
  (given) => shape.safeParse(given).success,
  'must have the method onAnswer, and may have a boolean openToTenants',
);

const issueText = z.string().transform((text) => truncateText(text, 1000));
const issuesSchema = z.array(z.object({ path: issueText.default(''), message: issueText })).min(1);

/** Thrown by a hook to refuse an answer. The person sees each message at the field that its `path` names. */
export class InvalidAnswerError extends Error {
  override readonly name = 'InvalidAnswerError';
  readonly issues: FieldIssue[];

  constructor(issues: readonly { path?: string; message: string }[]) {
    super('The answer is not valid.');
    this.issues = check(issuesSchema, issues, 'invalid_argument', 'The list of issues');
  }
}
