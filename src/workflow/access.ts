import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { idSchema } from '../core/validation.ts';
import { type Concurrency, concurrencySchema } from './concurrency.ts';

/** A caller needs one match. A service is named by its API key's name. */
export type StartableBy =
  'anyone' | { roles?: readonly string[]; users?: readonly string[]; services?: readonly string[] };

/** What a workflow allows. It is stored, for the processes that lack its code. */
export interface WorkflowAccess {
  /** Who may start it over HTTP, by any route. Left out, no one may. Your own code always can. */
  startableBy?: StartableBy;
  /** Whether the person who started a run sees its result over HTTP. A result can hold what forms hide from them. */
  showResult?: boolean;
  /** Whether a tenant's document may take this id. It then inherits `startableBy` and `showResult`. */
  overridable?: boolean;
  /** Whether the requester may withdraw their request while it is undecided. On unless set. */
  withdrawable?: boolean;
  /** Whether they may change its input meanwhile. The function then begins again, so steps without an undo repeat. */
  amendable?: boolean;
  /** The most runs that may be under way at once, of all its versions. Further starts wait in order. */
  concurrency?: Concurrency;
}

/** A caller who is not the host's own code, and so must pass `startableBy`. */
export type ExternalCaller = Pick<Caller, 'actor' | 'roles'>;

export interface StartAccessOptions {
  /** Checks the caller against the workflow's `startableBy`, as HTTP does. Set it when a user has chosen the workflow. */
  checkStartableBy?: boolean;
}

export const startAccessFields = { checkStartableBy: z.boolean().optional() };

export function externalCallerOf(
  caller: Caller,
  { checkStartableBy }: StartAccessOptions,
): ExternalCaller | undefined {
  return checkStartableBy ? caller : undefined;
}

const names = z.array(idSchema).max(500).optional();

export const accessFields = {
  startableBy: z
    .union(
      [z.literal('anyone'), z.strictObject({ roles: names, users: names, services: names })],
      'must be "anyone", or lists of roles, users and services',
    )
    .optional()
    .describe(
      "Who may start it over HTTP. Left out, anyone may start a tenant's own document, and no one any other.",
    ),
  showResult: z.boolean().optional().describe('Whether the person who started a run sees its result.'),
  overridable: z.boolean().optional().describe("Whether a tenant's document may take this id."),
  withdrawable: z.boolean().optional().describe('Whether the requester may withdraw it. On unless set.'),
  amendable: z.boolean().optional().describe('Whether the requester may change its input. Off unless set.'),
  concurrency: concurrencySchema
    .optional()
    .describe(
      "The most runs under way at once. Further starts wait. A tenant's document limits only that tenant.",
    ),
};

export function accessOf(workflow: WorkflowAccess): WorkflowAccess {
  const { startableBy, showResult, overridable, withdrawable, amendable, concurrency } = workflow;
  return { startableBy, showResult, overridable, withdrawable, amendable, concurrency };
}

export function mayStart({ actor, roles }: ExternalCaller, { startableBy = {} }: WorkflowAccess): boolean {
  if (startableBy === 'anyone') return true;
  const { users = [], services = [], roles: allowed = [] } = startableBy;
  if (actor.kind === 'service') return services.includes(actor.serviceId);
  return (
    actor.kind === 'user' && (users.includes(actor.userId) || allowed.some((role) => roles.includes(role)))
  );
}

export function requireMayStart(applicant: ExternalCaller, workflowId: string, access: WorkflowAccess): void {
  if (mayStart(applicant, access)) return;
  throw new BatonflowError(
    'forbidden',
    access.startableBy === undefined
      ? `Workflow "${workflowId}" has no startableBy, so only the application itself may start it.`
      : `You are not among those whom startableBy allows to start the workflow "${workflowId}".`,
  );
}
