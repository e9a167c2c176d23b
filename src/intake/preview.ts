import type { ApprovalPolicies } from '../approvals/policies.ts';
import { previewStages, type StagePreview } from '../approvals/preview.ts';
import { hasCode } from '../core/errors.ts';
import { personBehind } from '../core/identity.ts';
import { paced } from '../core/pacer.ts';
import { isPlainObject } from '../core/validation.ts';
import { readClock } from '../database/clock.ts';
import { decode, encode, toJson } from '../database/codec.ts';
import { validateSubmission } from '../forms/answer/submission.ts';
import type { Form } from '../forms/form.ts';
import type { Sending } from '../runs/inputs/starter.ts';
import { ScopedStore } from '../scopes/scoped-store.ts';
import type { AttachmentSettings } from '../tasks/attachments/options.ts';
import type { ReachDependencies } from '../tasks/review/reach.ts';
import { viewerRolesOf } from '../tasks/rules/redaction.ts';
import { type ExpectedApproval, encodeInput } from '../workflow/define-workflow.ts';

// Who would be asked, as a requester may know it: stages and names, but no condition, limit or reason.

export interface ExpectedStage {
  name: string;
  /** Whether it runs beside the stage before it. */
  parallel: boolean;
  /** How many must approve. */
  quorum: number;
  /** The roles that it is assigned to. */
  roles: string[];
  /** Up to 25 of those who could answer today. Without a directory, the holders of a role are not known. */
  people: { userId: string; name: string | null }[];
  /** No one could answer it today, so it would go to an administrator. */
  needsAttention: boolean;
}

export interface RequestPreview {
  /** Those that apply, in order. With none, no one would be asked. Null if that cannot be told from this input. */
  stages: ExpectedStage[] | null;
  /** The input is not valid yet, so the stages may still change. */
  provisional: boolean;
}

export interface RequestPreviewDependencies extends ReachDependencies {
  approvalPolicies: ApprovalPolicies;
  attachments: AttachmentSettings;
}

type Previewed = Omit<Sending, 'route'> & { form: Form | undefined };

export async function previewRequest(
  deps: RequestPreviewDependencies,
  request: Previewed,
  given: unknown,
): Promise<RequestPreview> {
  const { db, pin, workflow } = request;
  const { tenant, workflowId } = pin;
  const { input, provisional } = await inputSoFar(deps, request, given);
  const declared = workflow?.approvalPolicy;
  let stages: StagePreview[] | undefined;
  try {
    const expected =
      typeof declared === 'string' ? { policy: declared, contextData: input as object } : declared?.(input);
    // It is refused below, and its rejection must not end the process.
    if (expected instanceof Promise) expected.catch(() => {});
    stages = expected && (await stagesOf(deps, request, expected));
  } catch (err) {
    if (hasCode(err, 'directory_unavailable', 'database_unavailable')) throw err;
    // The error may quote the policy, so it is for the operator. Half a form is expected to lack values.
    if (!provisional)
      db.fallbacks.warn('preview_failed', { tenant, workflow: workflowId, err }, 'A request has no preview');
  }
  if (!stages) return { stages: null, provisional };
  const shown: ExpectedStage[] = [];
  for (const { name, parallel, quorum, assignment, people, attention } of stages.filter(
    (each) => each.applies,
  )) {
    const named = await Promise.all(
      people.map(async (userId) => ({
        userId,
        name: (await deps.people.find(tenant, userId))?.name ?? null,
      })),
    );
    const { roles } = assignment;
    shown.push({ name, parallel, quorum, roles, people: named, needsAttention: attention !== null });
  }
  return { stages: shown, provisional };
}

/** What the workflow would get, or if the input is not valid, what its form makes of it. Files and look-ups are not checked. */
async function inputSoFar(
  { attachments }: RequestPreviewDependencies,
  { db, caller, pin, workflow, form }: Previewed,
  given: unknown,
): Promise<{ input: unknown; provisional: boolean }> {
  const sent = decode(encode(given ?? {}, 'The input'));
  const viewer = { roles: viewerRolesOf(caller), now: new Date(await readClock(db)) };
  const { data, issues } = form
    ? await paced(db.fallbacks, pin.tenant, () =>
        validateSubmission(form, {}, viewer, toJson(sent, 'The input'), attachments.accept),
      )
    : { data: sent, issues: [] };
  try {
    const input = decode(await encodeInput(workflow, pin.workflowId, data));
    return { input, provisional: issues.length > 0 };
  } catch (error) {
    if (!hasCode(error, 'invalid_input')) throw error;
    return { input: data, provisional: true };
  }
}

async function stagesOf(
  deps: RequestPreviewDependencies,
  { db, caller, pin }: Previewed,
  expected: ExpectedApproval,
): Promise<StagePreview[]> {
  const {
    policy: name,
    stages,
    distinctApprovers,
    contextData = {},
  } = isPlainObject(expected) ? (expected as ExpectedApproval) : {};
  if ((name ?? stages) === undefined || !isPlainObject(contextData))
    throw new TypeError('approvalPolicy must give a policy or stages, and an object as contextData.');
  const { approvalPolicies } = deps;
  const request = { requester: personBehind(caller.actor), contextData };
  if (name === undefined) {
    const policy = { name: pin.workflowId, ...approvalPolicies.inline({ stages, distinctApprovers }) };
    return previewStages(deps, pin.tenant, { policy, byTenant: pin.source === 'tenant' }, request);
  }
  const { head, policy } = await approvalPolicies.inUse(db, new ScopedStore(pin.tenant), name);
  return previewStages(deps, pin.tenant, { policy, byTenant: head.scope !== 'system' }, request);
}
