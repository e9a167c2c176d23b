import type { PolicyCheck, PolicyFilter, PolicyPublication } from '../../approvals/api.ts';
import type { ApprovalPolicy } from '../../approvals/policy.ts';
import type { PolicyPreview, PolicyPreviewRequest } from '../../approvals/preview.ts';
import type * as stored from '../../approvals/store.ts';
import type { ScopeOption } from '../../scopes/scoped-store.ts';
import { createCall, postText } from '../call.ts';
import type { Transport } from '../transport.ts';
import type { Page, PageOptions, Sent } from '../types.ts';
import { withRevision } from './definitions.ts';

export type PolicySummary = Sent<stored.PolicySummary>;
export type StoredPolicy = PolicySummary & Pick<stored.StoredPolicy, 'policy' | 'text'>;

/** As `session.approvalPolicies`. */
export interface ApprovalPoliciesClient {
  publish(
    policy: string | ApprovalPolicy,
    options?: { revision?: string | null },
  ): Promise<PolicyPublication>;
  reset(name: string, options?: { revision?: string }): Promise<void>;
  check(policy: string | ApprovalPolicy): Promise<PolicyCheck>;
  get(name: string, options?: ScopeOption & { version?: number }): Promise<StoredPolicy>;
  list(filter?: PolicyFilter): Promise<Page<PolicySummary>>;
  versions(name: string, options?: ScopeOption & PageOptions): Promise<Page<PolicySummary>>;
  preview(policy: string | ApprovalPolicy, request: PolicyPreviewRequest): Promise<PolicyPreview>;
}

export function approvalPoliciesClient(transport: Transport): ApprovalPoliciesClient {
  const call = createCall(transport);
  const textOf = (policy: string | ApprovalPolicy): string =>
    typeof policy === 'string' ? policy : JSON.stringify(policy);
  return {
    publish: (policy, options) =>
      postText(transport, 'POST /approval-policies', textOf(policy), withRevision(options)),
    reset: (name, options) => call('POST /approval-policies/{name}/reset', name, options),
    check: (policy) => postText(transport, 'POST /approval-policies/check', textOf(policy)),
    get: (name, options) =>
      call('GET /approval-policies/{name}', name, options) as Promise<PolicySummary> as Promise<StoredPolicy>,
    list: (filter) => call('GET /approval-policies', filter),
    versions: (name, options) => call('GET /approval-policies/{name}/versions', name, options),
    preview: (policy, request) =>
      call('POST /approval-policies/preview', { ...request, policy: textOf(policy) }),
  };
}
