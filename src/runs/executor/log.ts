import type { ErrorRecord } from '../../core/error-record.ts';
import type { Logger } from '../../core/logger.ts';
import { decode } from '../../database/codec.ts';
import type { Transition } from './transition.ts';

/** Writes what a committed transition has to say: the workflow's own lines, and why it failed or stalled. */
export function logTransition(
  { logger, workflowLogger }: { logger: Logger; workflowLogger: Logger },
  { run, progress, logs }: Transition,
): void {
  const facts = { tenant: run.tenant, runId: run.runId, workflow: run.workflowId };
  for (const { level, message, fields } of logs) workflowLogger[level]({ ...fields, ...facts }, message);
  if (!progress.error) return;
  const { code, message: reason } = decode<ErrorRecord>(progress.error);
  logger[progress.status === 'stalled' ? 'error' : 'warn'](
    { ...facts, code, reason },
    `A run ${progress.status}`,
  );
}
