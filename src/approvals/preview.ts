import { NIL as nilUuid } from 'uuid';
import { paced } from '../core/pacer.ts';
import { readClock } from '../database/clock.ts';
import { previewReach, type ReachDependencies } from '../tasks/review/reach.ts';
import type { Assignment, Attention, PassedOver } from '../tasks/task.ts';
import type { PolicyVersion } from './approval.ts';
import type { ApprovalPolicy } from './policy.ts';
import { findRequester } from './requester.ts';
import { builtInForm, planStages } from './stages.ts';

export interface PolicyPreviewRequest {
  /** The id of the person who would start the run. */
  requester?: string;
  contextData?: Record<string, unknown>;
}

export interface StagePreview {
  name: string;
  /** Its condition, as written. */
  when: string | null;
  /** If false, the lists below are empty. */
  applies: boolean;
  /** Whether it runs beside the applying stage before it. */
  parallel: boolean;
  quorum: number;
  /** With the manager filled in. */
  assignment: Assignment;
  /** The ids of up to 25 people who could answer today. */
  people: string[];
  /** Those who would not be asked, and why. */
  passedOver: PassedOver[];
  /** Whether it would escalate at once, since no one could act. */
  escalated: boolean;
  /** Why it would need an administrator. */
  attention: Omit<Attention, 'since'> | null;
}

export interface PolicyPreview {
  /** Null for a policy that is not published. */
  policy: PolicyVersion | null;
  /** If none applies, the request would be approved without a vote. */
  stages: StagePreview[];
}

/** Who would be asked at each stage. It asks the directory, and throws `invalid_policy` where a run would stall. */
export async function previewStages(
  deps: ReachDependencies,
  tenant: string,
  { policy, byTenant }: { policy: ApprovalPolicy; byTenant: boolean },
  { requester, contextData = {} }: PolicyPreviewRequest,
): Promise<StagePreview[]> {
  const now = await readClock(deps.database.reader());
  const found = await findRequester(deps.people, tenant, requester, policy);
  const planned = await paced(deps.database.fallbacks, tenant, () =>
    planStages(policy, contextData, now, found),
  );
  const previews: StagePreview[] = [];
  const decided: string[] = [];
  for (const [index, { name, applies, parallel, quorum, task }] of planned.entries()) {
    const stage = { name, when: policy.stages[index]?.when ?? null, applies, parallel, quorum };
    if (!task) {
      const assignment = { roles: [], users: [] };
      previews.push({ ...stage, assignment, people: [], passedOver: [], escalated: false, attention: null });
      continue;
    }
    const form = task.taskType === undefined ? builtInForm : undefined;
    const request = {
      ...task,
      form,
      contextData,
      exclude: [...(task.exclude ?? []), ...decided],
      stage: { approvalId: nilUuid, name },
    };
    const reach = await previewReach(deps, tenant, { requester, request, byTenant });
    const { since: _, ...attention } = reach.attention ?? {};
    previews.push({
      ...stage,
      ...reach,
      attention: reach.attention && (attention as StagePreview['attention']),
    });
    // Only where all of them must approve is it known who will have decided.
    if (policy.distinctApprovers !== false && reach.people.length <= quorum) decided.push(...reach.people);
  }
  return previews;
}
