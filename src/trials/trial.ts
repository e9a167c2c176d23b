import { z } from 'zod';
import { instantTextSchema } from '../core/time.ts';
import { idSchema, textSchema } from '../core/validation.ts';
import type { DocumentProgress } from '../documents/trace.ts';
import type { Form } from '../forms/form.ts';
import type { JsonObject } from '../forms/json.ts';
import { localeFields } from '../forms/present/viewer.ts';
import type { Labels } from '../lookups/lookup.ts';
import type { RequestStatus } from '../requests/request.ts';
import { runOutcomes } from '../runs/outcome.ts';
import { sendBackFields } from '../tasks/collaboration/send-back.ts';
import type { AttentionCause, NotificationKind } from '../tasks/task.ts';

// What goes into a trial of a document, and what comes out. A trial is its moves, so the server keeps nothing.

export const trialLimits = {
  maxMoves: 200,
  /** Of what happens in all: the log's entries, and the times at which the run moves. */
  maxEvents: 2000,
  maxHistoryBytes: 8 * 1024 * 1024,
  /** In each list of people, as in the preview of a policy. */
  maxPeople: 25,
} as const;

const task = z.int().min(1).describe("The task's `number`.");
const call = z.int().min(1).describe("The call's `number`.");
// A union would hide the message for a time without an offset.
const instant = z.preprocess((at) => (at instanceof Date ? at.toJSON() : at), instantTextSchema) as z.ZodType<
  string,
  string | Date
>;

const moveSchema = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('answer'), task, userId: idSchema, formData: z.unknown() }),
  z.strictObject({ type: z.literal('sendBack'), task, userId: idSchema, reason: sendBackFields.reason }),
  z.strictObject({ type: z.literal('reply'), task, text: textSchema.trim().min(1) }),
  z.strictObject({ type: z.literal('clock'), to: instant }),
  z.strictObject({ type: z.literal('result'), call, result: z.unknown().optional() }),
  z.strictObject({
    type: z.literal('failure'),
    call,
    message: textSchema.trim().min(1),
    code: idSchema.optional(),
    isOutage: z.boolean().optional().describe('Every attempt fails. Otherwise the service refuses at once.'),
  }),
  z.strictObject({ type: z.literal('signal'), name: idSchema, payload: z.unknown().optional() }),
]);

export const trialFields = {
  requester: idSchema.describe('The id of the person who sends the request.'),
  startAt: instant.optional().describe('Now unless set. Send back the `startAt` of the first answer.'),
  input: z.unknown().optional().describe('Without it nothing is started, and only `request` is filled in.'),
  moves: z.array(moveSchema).max(trialLimits.maxMoves).optional(),
  viewAs: z
    .strictObject({ task, userId: idSchema })
    .optional()
    .describe(
      'Whose `view` to return. If they cannot answer that task, it is that of the first who can answer any.',
    ),
  ...localeFields,
};

export const trialOptionsSchema = z.strictObject(trialFields);

export type TrialOptions = z.input<typeof trialOptionsSchema>;
export type TrialMove = z.output<typeof moveSchema>;

export const trialEventKinds = [
  'started',
  'stage_skipped',
  'asked',
  'assigned',
  'notified',
  'answered',
  'sent_back',
  'replied',
  'resumed',
  'escalated',
  'attention_needed',
  'expired',
  'closed',
  'called',
  'returned',
  'call_failed',
  'dispatched',
  'undone',
  'undeliverable',
  'signaled',
  'time_up',
  'requester_told',
] as const;

export interface TrialEvent {
  at: Date;
  kind: (typeof trialEventKinds)[number];
  /** The id of the document's step. */
  step?: string;
  /** The name of the task, stage, operation or signal. */
  subject?: string;
  /** Who did it, or whom it reached. */
  people?: string[];
  roles?: string[];
  onBehalfOf?: string;
  /** Of an answer, or as the requester is told it. */
  outcome?: RequestStatus;
  notices?: NotificationKind[];
  cause?: AttentionCause;
  /** A question, a reply, a chosen option's label, the reason that a requester is told, or an error's message. */
  text?: string;
}

export const barReasons = ['requester', 'voted', 'excluded', 'not_eligible', 'away', 'unknown'] as const;

export interface TrialTask {
  /** Counts from 1, in the order in which the trial made them. */
  number: number;
  step: string;
  title: string;
  stage: string | null;
  roles: string[];
  quorum: number;
  approvals: number;
  dueAt: Date | null;
  /** When it expires, or its step times out. */
  closesAt: Date | null;
  /** Without a directory the holders of a role are not known, and are made up, with ids such as `trial:1`. */
  able: { userId: string; actingFor: string | null }[];
  unable: { userId: string; why: (typeof barReasons)[number] }[];
  attention: AttentionCause | null;
  /** A send-back that the requester has yet to reply to. */
  question: { userId: string; text: string } | null;
}

export const stageStatuses = ['skipped', 'ahead', 'open', ...runOutcomes] as const;

/** A stage of the last approval that a step began. */
export interface TrialStage {
  step: string;
  name: string;
  status: (typeof stageStatuses)[number];
}

/** A task as one person would see it. */
export interface TrialView {
  task: number;
  userId: string;
  description: string | null;
  approvalId: string | null;
  typeName: string;
  form: Form;
  contextData: JsonObject;
  contextForm?: Pick<Form, 'jsonSchema' | 'uiSchema'>;
  contextLabels?: Labels;
  maySendBack: boolean;
}

export interface TrialCall {
  number: number;
  step: string;
  target: string;
  title: string | null;
  /** The operation's schema has accepted it. */
  payload: unknown;
  resultSchema: JsonObject | null;
}

/** A timer, or a wait for signals. */
export interface TrialWait {
  step: string;
  signals: { name: string; schema: JsonObject | null }[];
  until: Date | null;
}

export interface TrialProblem {
  /** True if a real run would wait for an operator, and false if it would fail. */
  stalls: boolean;
  step: string | null;
  code: string | null;
  message: string;
}

export interface Trial {
  startAt: Date;
  now: Date;
  /** The form as the requester sees it, and whether `startableBy` lets them start the workflow. */
  request: { form: Form | null; mayStart: boolean };
  /** As `requests.get` would say it. Null without an input. */
  status: RequestStatus | null;
  /** No move can follow: the run has ended or stalled. */
  isOver: boolean;
  result: unknown;
  problem: TrialProblem | null;
  progress: DocumentProgress;
  stages: TrialStage[];
  events: TrialEvent[];
  tasks: TrialTask[];
  view: TrialView | null;
  calls: TrialCall[];
  waits: TrialWait[];
  /** When something next happens by itself. */
  nextAt: Date | null;
}
