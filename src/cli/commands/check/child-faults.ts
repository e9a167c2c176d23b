import { fieldError, formatPath } from '../../../core/errors.ts';
import { toJson } from '../../../database/codec.ts';
import { validateSubmission } from '../../../forms/answer/submission.ts';
import { formOfInput } from '../../../intake/input-forms.ts';
import { describeWorkflow, encodeInput, type Workflow } from '../../../workflow/define-workflow.ts';
import { toWorkflowBug } from '../../../workflow/execution/faults.ts';
import type { Build } from './build.ts';
import { readMessage, type StartMessage } from './child-starts.ts';
import type { CheckFault, FaultReason } from './report.ts';
import type { ChildStart } from './source.ts';

/** Returns why the child would not start with this build, if there is a reason. */
export async function checkChildStart(build: Build, start: ChildStart): Promise<CheckFault | undefined> {
  const { tenant, childRunId } = start;
  const message = readMessage(build.vault, start);
  if (typeof message === 'string') return { tenant, childRunId, code: 'history_unreadable', message };
  if (!start.isAwaited && !message.detached) return undefined;
  const reason = await refusalOf(build, start, message);
  const { parentRunId, workflow, minVersion: version } = message;
  return reason && { tenant, childRunId, parentRunId, workflow, version, ...reason };
}

/** It chooses the definition as `Catalog.choose` does. */
async function refusalOf(
  build: Build,
  { documents }: ChildStart,
  { workflow: id, minVersion = 0, codeOnly, input }: StartMessage,
): Promise<FaultReason | undefined> {
  const inCode = build.workflows.findLast((workflow) => workflow.id === id);
  const [system, own] = ['system', 'tenant'].map((source) =>
    documents.find((each) => !codeOnly && each.workflow === id && each.source === source),
  );
  const document = inCode ? inCode.overridable && own : (system ?? own);
  if (document) {
    const missing = document.requires.filter((needed) => !build.capabilities.has(needed));
    const message = `Its document needs what the configuration lacks: ${missing.join(', ')}.`;
    return missing.length > 0 ? { code: 'invalid_target', message } : undefined;
  }
  if (!inCode || inCode.version < minVersion) {
    const message = inCode
      ? `Its parent asked for v${minVersion}, which is newer than any in the configuration. Put it back.`
      : `Workflow "${id}" is not in the configuration${codeOnly ? '' : ', nor a live document'}. Put it back.`;
    return { code: 'workflow_not_found', message };
  }
  try {
    await encodeInput(inCode, id, throughForm(build, inCode, input));
    return undefined;
  } catch (error) {
    const { code, message } = toWorkflowBug(error);
    return { code, message: `${describeWorkflow(inCode)} would refuse it. ${message}` };
  }
}

/** Look-ups are not asked, since the check calls none of the host's systems. */
function throughForm({ fileTypes }: Build, workflow: Workflow, input: unknown): unknown {
  const form = workflow.inputForm && formOfInput(workflow);
  if (!form) return input;
  const subject = `The input of workflow "${workflow.id}"`;
  const viewer = { roles: 'all', now: new Date() } as const;
  const { data, issues } = validateSubmission(form, {}, viewer, toJson(input ?? {}, subject), fileTypes);
  if (issues.length === 0) return data;
  const fields = issues.map(({ path, message }) => ({ path: formatPath(path), message }));
  throw fieldError('invalid_input', `${subject} is not valid`, fields);
}
