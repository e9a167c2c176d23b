import type { JsonObject } from '../../forms/json.ts';
import { readText } from '../request.ts';
import { defineHandlers } from './define-handlers.ts';

export const approvalPolicyHandlers = defineHandlers({
  listApprovalPolicies: ({ approvalPolicies }, { query }) => approvalPolicies.list(query),
  publishApprovalPolicy: async ({ approvalPolicies }, { query: { revision }, context }) =>
    approvalPolicies.publish(await readText(context), { revision: revision === 'none' ? null : revision }),
  resetApprovalPolicy: ({ approvalPolicies }, { name, body }) => approvalPolicies.reset(name, body),
  checkApprovalPolicy: async ({ approvalPolicies }, { context }) =>
    approvalPolicies.check(await readText(context)),
  previewApprovalPolicy: ({ approvalPolicies }, { body: { policy, ...request } }) =>
    approvalPolicies.preview(policy, request),
  async getApprovalPolicy({ approvalPolicies }, { name, query }) {
    const stored = await approvalPolicies.get(name, query);
    return { ...stored, policy: { ...stored.policy } as JsonObject };
  },
  listApprovalPolicyVersions: ({ approvalPolicies }, { name, query }) =>
    approvalPolicies.versions(name, query),
});
