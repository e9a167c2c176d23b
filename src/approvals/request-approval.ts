import { decode, encodeOwn } from '../database/codec.ts';
import { attempt } from '../forms/json.ts';
import { askAlone } from '../tasks/workflow/actions.ts';
import type { WorkflowContext } from '../workflow/context.ts';
import { StepPromise } from '../workflow/v8/step-promise.ts';
import type { ApprovalOutcome, ApprovalResult, ApprovalVote, PolicyVersion } from './approval.ts';
import type { ApprovalRules } from './policy.ts';
import { builtInForm, type PlannedStage } from './stages.ts';

// An approval as a workflow function takes it. Recorded runs depend on its steps and on the number of its awaits.

/** Give the name of a `policy`, or the `stages` themselves. */
export type ApprovalRequest = {
  /** Of the tasks whose stage has none. The run's unless set, or else the workflow's or the policy's. */
  title?: string;
  description?: string;
  /** What the stages' expressions read, and what the approvers are shown. */
  contextData?: Record<string, unknown>;
} & ({ policy: string; stages?: undefined } | (ApprovalRules & { policy?: undefined }));

declare module '../workflow/context.ts' {
  interface BuiltInActions {
    /** Asks each stage that applies, until one does not approve. Only `outcome === 'approved'` is a yes. */
    requestApproval(request: ApprovalRequest): Promise<ApprovalResult>;
  }
}

/** No workflow can declare an action of this name. */
export const beginAction = 'approval:begin';

/** What that action returns. It is in the run's history, which is how an approval keeps the version that it began with. */
export interface BegunApproval {
  approvalId: string;
  policy: PolicyVersion | null;
  distinctApprovers: boolean;
  /** The stages that apply. Those of one group run beside each other. */
  groups: Pick<Required<PlannedStage>, 'name' | 'task'>[][];
}

/** The first of these that a stage has is its group's. Stages that another has closed are `canceled`. */
const outcomesByWeight: readonly ApprovalOutcome[] = ['rejected', 'completed', 'expired', 'canceled'];

/** It chains with `then`, so that the stages' waits can still tell when it has lost a race. */
export function requestApproval(context: WorkflowContext, request: unknown): Promise<ApprovalResult> {
  const begin = Reflect.get(context.actions, beginAction) as (request: unknown) => Promise<BegunApproval>;
  // A copy, so that every stage is shown what the conditions read, whatever the function changes meanwhile.
  const [beginning, { contextData }] = [begin(request), copyOf(request)];
  return beginning.then((approval) => askGroups(context, approval, contextData, []));
}

/** Asks the first group, and the others if it approves. */
function askGroups(
  context: WorkflowContext,
  approval: BegunApproval,
  contextData: ApprovalRequest['contextData'],
  earlier: ApprovalVote[],
): ApprovalResult | Promise<ApprovalResult> {
  const { approvalId, policy, distinctApprovers } = approval;
  const [group, ...groups] = approval.groups;
  if (!group) return { approvalId, outcome: 'approved', votes: earlier };
  const byTenant = policy !== null && policy.scope !== 'system';
  const decided = distinctApprovers
    ? earlier.flatMap(({ actor }) => [actor.userId, actor.onBehalfOf ?? []].flat())
    : [];
  const parallel = group.length === 1 ? undefined : distinctApprovers ? 'distinct' : 'overlapping';
  // Each stage has a wait of its own. One wait for all would be a race, in which every answer costs more.
  const asked = group.map(({ name, task }) =>
    askAlone(context, {
      ...task,
      contextData,
      form: task.taskType === undefined ? builtInForm : undefined,
      exclude: [...(task.exclude ?? []), ...decided],
      stage: { approvalId, name, parallel, byTenant },
    }),
  );
  return StepPromise.together(asked).then((endings) => {
    const cast = endings
      .flatMap(({ taskId, votes = [] }, index) =>
        votes.map((vote) => ({ stage: group[index]?.name as string, taskId, ...vote })),
      )
      .sort((a, b) => a.at.getTime() - b.at.getTime());
    const votes = [...earlier, ...cast];
    const outcome = outcomesByWeight.find((each) => endings.some((ending) => ending.outcome === each));
    return outcome
      ? { approvalId, outcome, votes }
      : askGroups(context, { ...approval, groups }, contextData, votes);
  });
}

function copyOf(request: unknown): Pick<ApprovalRequest, 'contextData'> {
  return attempt(() => decode<object>(encodeOwn({ contextData: Object(request).contextData }))) ?? {};
}
