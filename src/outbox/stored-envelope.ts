import type { RetryPolicy } from '../core/retry-policy.ts';
import { abbreviate, expand } from '../database/abbreviations.ts';
import type { Entry, Envelope } from './entry.ts';

// Most entries are steps with the six usual headers, of which three repeat the entry's columns. Such an envelope is
// stored as a list, and any other as it is.

type Place = Pick<Entry, 'tenant' | 'runId' | 'step'>;
type Rest = Omit<Envelope, 'headers' | 'policy'>;
type Listed = [action: string, workflowId: string, scope: string, policy: RetryPolicy, rest?: Rest];

const policyTexts = new WeakMap<RetryPolicy, string>();

export function writeEnvelope({ tenant, runId, step, envelope }: Entry): string {
  const { headers, policy, ...rest } = envelope;
  const names = [
    headers['x-workflow-step-id'],
    headers['x-workflow-definition-id'],
    headers['x-workflow-definition-scope'],
  ];
  const isUsual =
    headers['x-workflow-id'] === runId &&
    headers['x-workflow-step-sequence'] === String(step) &&
    headers['x-workflow-scope'] === `tenant:${tenant}` &&
    !names.includes(undefined) &&
    Object.keys(headers).length === 6;
  if (!isUsual) return JSON.stringify(envelope);
  if (!policyTexts.has(policy)) policyTexts.set(policy, abbreviate(JSON.stringify(policy)));
  const restText = JSON.stringify(rest);
  return `${JSON.stringify(names).slice(0, -1)},${policyTexts.get(policy)}${restText === '{}' ? '' : `,${restText}`}]`;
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
