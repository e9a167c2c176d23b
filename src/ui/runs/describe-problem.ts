import type { Translator } from '../i18n/i18n.tsx';

/** Why a run has stopped, for someone who does not read code. Undefined for an error of the workflow's own. */
export function describeCause(t: Translator, code: unknown): string | undefined {
  switch (code) {
    case 'action_failed':
      return t('Another system refused one of its steps, or could not be reached.');
    case 'directory_unavailable':
      return t('The list of people could not be reached.');
    case 'invalid_task':
    case 'invalid_form':
    case 'invalid_assignment':
      return t('It could not ask anyone, because of a mistake in a task, its form or who is asked.');
    case 'invalid_policy':
      return t('Its approval policy could not tell who must approve it.');
    case 'policy_not_found':
      return t('It needs an approval policy that does not exist.');
    case 'invalid_expression':
      return t('One of its steps needs a value that is missing, or is of another kind.');
    case 'payload_too_large':
    case 'history_too_long':
      return t('It holds more data, or has taken more steps, than one run may.');
    case 'too_slow':
    case 'interrupted':
      return t('One of its steps took too long, or was cut short again and again.');
    case 'wait_timeout':
    case 'task_expired':
    case 'run_deadline_passed':
      return t('Its time ran out, and the workflow does not say what happens then.');
    case 'task_canceled':
      return t('A task that it was waiting for was canceled.');
    case 'restart_diverged':
      return t('It is a restart, and one of its steps differs from what the earlier run has already done.');
    case 'child_failed':
    case 'child_canceled':
      return t('Another run that it had started did not finish.');
    default:
      return isFaultOfCode(code) ? t('There is a mistake in the application’s own code.') : undefined;
  }
}

export function describeStall(t: Translator, code: unknown): string {
  const cause = describeCause(t, code) ?? t('One of its steps could not be done, so it has stopped there.');
  return `${cause} ${t('Nothing is lost.')}`;
}

/** The next move for a stalled run. */
export function describeRemedy(t: Translator, code: unknown): string {
  if (isFaultOfCode(code))
    return t('Send the details to those who run this application. It goes on once they have corrected it.');
  switch (code) {
    case 'action_failed':
      return t('Retry once that system works again. No finished step is repeated.');
    case 'directory_unavailable':
      return t('It goes on by itself once that list can be reached again.');
    case 'invalid_policy':
    case 'policy_not_found':
      return t('Put the policy right, and then retry.');
    case 'invalid_task':
    case 'invalid_form':
    case 'invalid_assignment':
      return t(
        'Correct the task type or stored form, and retry. If the mistake is in the workflow itself, publish a corrected version, cancel this run and have it started again.',
      );
    case 'restart_diverged':
      return t(
        'Terminate this run and restart it. Under “More settings”, choose whether that step keeps its result or is carried out a second time.',
      );
    case 'invalid_expression':
      return t(
        'A run keeps the version that it began with. Publish a corrected one, cancel this run and have it started again.',
      );
    default:
      return t(
        'Send the details to those who run this application, and retry once they have removed the cause.',
      );
  }
}

function isFaultOfCode(code: unknown): boolean {
  return /^(workflow_bug|history_diverged|non_deterministic|non_durable_await|wait_conflict)$/.test(
    String(code),
  );
}
