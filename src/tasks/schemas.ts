import { z } from 'zod';
import { limits } from '../core/limits.ts';
import { truncateText } from '../core/text.ts';
import type { Deadline } from '../core/time.ts';
import { idSchema, textSchema } from '../core/validation.ts';
import { localeFields } from '../forms/present/viewer.ts';
import { priorities } from './task.ts';

// Input schemas that the in-process API, the HTTP contract, workflows, definitions and documents share.

const maxPeoplePerList = 500;

export const namesSchema = z
  .array(idSchema)
  .max(maxPeoplePerList)
  .transform((names) => [...new Set(names)])
  .default([]);

export const assignmentSchema = z.strictObject({ roles: namesSchema, users: namesSchema });

export const assignToSchema = assignmentSchema.extend({ requesterManager: z.boolean().optional() });

export const prioritySchema = z.preprocess(
  (given) => (typeof given === 'string' ? given.trim().toLowerCase() : given),
  z.enum(priorities),
);

/** Text that is only displayed. It is cut to size, since refusing it would stall a run. */
export const shownTextSchema = z
  .string()
  .transform((text) => truncateText(text.trim(), limits.maxTextLength));

/** Resolved later, against the clock and the tenant's calendar. */
export const deadlineSchema = z.custom<Deadline>(
  (given) => given instanceof Date || typeof given === 'string' || typeof given === 'number',
  'must be a duration or an instant',
);

export const reasonFields = { reason: textSchema.trim().optional() };

/** What goes with an answer's form data. */
export const answerFields = {
  ...localeFields,
  idempotencyKey: idSchema.optional(),
  edition: z.int().optional(),
};

export const taskUpdateFields = { priority: prioritySchema.optional(), dueDate: deadlineSchema.nullish() };

export const maxMentions = 25;

export const commentFields = {
  mentions: z.array(idSchema).max(maxMentions).optional(),
  idempotencyKey: idSchema.optional(),
};
