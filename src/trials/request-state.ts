import type { RequestStatus } from '../requests/request.ts';
import type { RunOutcome } from '../runs/outcome.ts';
import type { RunStatus } from '../runs/run.ts';
import { decisionsIn } from '../tasks/decisions.ts';
import type { TaskChange } from '../tasks/rules/change.ts';
import type { TaskState } from '../tasks/rules/state.ts';
import { isOpen } from '../tasks/task.ts';

// Where a trial's request stands. A stored request has this in SQL: its outcome in `tasks/decisions.ts`, its status in
// `requests/list.ts` and what its requester is told in `requests/endings.ts`. `agreement.test.ts` holds them together.

export class RequestState {
  #outcome: RunOutcome | null = null;
  /** For each approval that is undecided, how many stages have yet to approve. */
  readonly #remaining = new Map<string | null, number>();

  beginApproval(approvalId: string, stages: number): void {
    this.#outcome = stages === 0 ? 'approved' : null;
    if (stages > 0) this.#remaining.set(approvalId, stages);
  }

  cancelApprovals(): void {
    this.#remaining.clear();
  }

  note(changes: readonly TaskChange[]): void {
    const { asking, outcomes, ofApprovals } = decisionsIn(changes);
    const ends = ({ approvalId, outcome, approved }: (typeof outcomes)[number]): boolean =>
      this.#remaining.has(approvalId) &&
      (outcome !== 'approved' || this.#remaining.get(approvalId) === approved);
    if (asking.length > 0) this.#outcome = null;
    for (const progress of outcomes)
      if (!this.#isRefused && (progress.approvalId === null || ends(progress)))
        this.#outcome = progress.outcome;
    for (const progress of ofApprovals) {
      const remaining = this.#remaining.get(progress.approvalId);
      if (ends(progress)) this.#remaining.delete(progress.approvalId);
      else if (remaining !== undefined)
        this.#remaining.set(progress.approvalId, remaining - progress.approved);
    }
  }

  status(run: RunStatus, tasks: readonly TaskState[]): RequestStatus {
    const open = tasks.filter(isOpen);
    if (run === 'completed' || run === 'failed') return this.news(run, tasks) ?? 'completed';
    if (open.some(({ question }) => question && !question.isAnswered)) return 'needs_reply';
    if (run === 'stalled' || open.some(({ attention }) => attention)) return 'needs_attention';
    const isApproved = this.#outcome === 'approved' && run === 'running' && !this.#isUndecided(tasks);
    if (isApproved || this.#isRefused) return this.#outcome as RunOutcome;
    return open.length > 0 ? 'waiting' : 'in_progress';
  }

  /** The outcome that the requester can be told of, if there is one. */
  news(run: RunStatus, tasks: readonly TaskState[]): RequestStatus | null {
    if (run === 'failed') return this.#isRefused ? this.#outcome : 'failed';
    if (run !== 'completed') return this.#isUndecided(tasks) ? null : this.#outcome;
    const hasLapsed = tasks.some(({ isDeciding, status }) => isDeciding && status === 'canceled');
    return this.#outcome ?? (hasLapsed ? 'expired' : null);
  }

  get #isRefused(): boolean {
    return this.#outcome !== null && this.#outcome !== 'approved' && this.#outcome !== 'completed';
  }

  #isUndecided(tasks: readonly TaskState[]): boolean {
    return this.#remaining.size > 0 || tasks.some((task) => task.isDeciding && isOpen(task));
  }
}
