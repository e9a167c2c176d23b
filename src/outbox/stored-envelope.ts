import type { RetryPolicy } from '../core/retry-policy.ts';
import { abbreviate, expand } from '../database/abbreviations.ts';
import type { Entry, Envelope } from './entry.ts';

// Most entries are steps with the six usual headers, of which three repeat the entry's columns. Such an envelope is
// stored as a list, and any other as it is.

type Place = Pick<Entry, 'tenant' | 'runId' | 'step'>;
type Rest = Omit<Envelope, 'headers' | 'policy'>;
type Listed = [action: string, workflowId: string, scope: string, policy: RetryPolicy, rest?: Rest];

/** What was last written with each policy. Most belong to one action. */
const lastWritten = new WeakMap<
  RetryPolicy,
  { action: string; workflowId: string; scope: string; text: string }
>();

export function writeEnvelope({ tenant, runId, step, envelope }: Entry): string {
  const { headers, policy, identity, context, trace, idempotencyKey } = envelope;
  const action = headers['x-workflow-step-id'];
  const workflowId = headers['x-workflow-definition-id'];
  const scope = headers['x-workflow-definition-scope'];
  const isUsual =
    action !== undefined &&
    workflowId !== undefined &&
    scope !== undefined &&
    headers['x-workflow-id'] === runId &&
    headers['x-workflow-step-sequence'] === String(step) &&
    headers['x-workflow-scope'] === `tenant:${tenant}` &&
    Object.keys(headers).length === 6;
  if (!isUsual) return JSON.stringify(envelope);
  let last = lastWritten.get(policy);
  if (last?.action !== action || last.workflowId !== workflowId || last.scope !== scope) {
    const text = abbreviate(JSON.stringify([action, workflowId, scope, policy]));
    last = { action, workflowId, scope, text };
    lastWritten.set(policy, last);
  }
  if ((identity ?? context ?? trace ?? idempotencyKey) === undefined) return last.text;
  const rest: Record<keyof Rest, unknown> = { identity, context, trace, idempotencyKey };
  return `${last.text.slice(0, -1)},${JSON.stringify(rest)}]`;
}

export function readEnvelope({ tenant, runId, step }: Place, text: string): Envelope {
  const stored: Envelope | Listed = JSON.parse(expand(text));
  if (!Array.isArray(stored)) return stored;
  const [action, workflowId, scope, policy, rest] = stored;
  const headers = {
    'x-workflow-id': runId as string,
    'x-workflow-step-sequence': String(step),
    'x-workflow-step-id': action,
    'x-workflow-definition-id': workflowId,
    'x-workflow-definition-scope': scope,
    'x-workflow-scope': `tenant:${tenant}`,
  };
  return { headers, policy, ...rest };
}
