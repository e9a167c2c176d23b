import type { ReactNode } from 'react';
import type { ApprovalPolicy } from '../../../approvals/policy.ts';
import { usePolicyValues } from './policy-values.ts';
import { SampleRequest } from './sample-request.tsx';

/** Tries a published version of a policy. The one in use is tried by its name, with the rights of its author. */
export function StoredPolicySample({
  policy,
  isInUse,
}: {
  policy: ApprovalPolicy;
  isInUse: boolean;
}): ReactNode {
  const { values, sample } = usePolicyValues(policy);
  const { name, stages, distinctApprovers } = policy;
  return (
    <SampleRequest
      rules={{ stages, distinctApprovers }}
      name={isInUse ? name : undefined}
      {...{ values, sample }}
    />
  );
}
