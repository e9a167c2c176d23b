import { groupBy } from '../../core/collections.ts';
import { BatonflowError, formatPath } from '../../core/errors.ts';
import type { Queryable } from '../../database/sql.ts';
import type { Path } from '../../forms/form.ts';
import { type ChosenValue, chosenValuesIn } from '../../lookups/fields.ts';
import type { Labels } from '../../lookups/lookup.ts';
import type { CheckedLookups, Lookups, LookupUse } from '../../lookups/lookups.ts';
import { startsWith, withContributions } from '../drafts/contributions.ts';
import { hasTenantsForm } from '../lookups.ts';
import type { TaskState } from '../rules/state.ts';
import { Postponed } from './task-writer.ts';

type Merged = Awaited<ReturnType<typeof withContributions>> & { labels: Labels };

// One for the sender and one for each colleague whose values come along, with room for a draft that changes meanwhile.
const maxChecks = 50;

/** What the look-ups have said about one answer, kept for as long as it is planned again. */
export class AnswerLookups {
  readonly #lookups: Lookups;
  readonly #known = new Map<string, CheckedLookups>();

  constructor(lookups: Lookups) {
    this.#lookups = lookups;
  }

  /** Checks colleagues' values as their authors'. One that is refused is left out, since the sender could not fix it. */
  async withCheckedContributions(
    db: Queryable,
    task: TaskState,
    answer: Omit<Parameters<typeof withContributions>[2], 'without'>,
  ): Promise<Merged | undefined> {
    const { form, viewer } = answer;
    const without: Path[] = [];
    for (;;) {
      const merged = await withContributions(db, task, { ...answer, without });
      if (!merged) return undefined;
      const labels: Labels = {};
      const refusedBefore = without.length;
      for (const [userId, own] of groupBy(merged.contributions, ({ userId }) => userId)) {
        const isTheirs = ({ path }: ChosenValue): boolean => own.some((each) => startsWith(path, each.path));
        const caller = { tenant: task.tenant, actor: { kind: 'user', userId } } as const;
        const checked = await this.check(
          db,
          task,
          { caller, form, locale: viewer.locale },
          merged.data,
          isTheirs,
        );
        Object.assign(labels, checked.labels);
        if (checked.issues.length === 0) continue;
        const isRefused = (each: ChosenValue): boolean =>
          isTheirs(each) && !each.field.isFixed && !Object.hasOwn(checked.labels, formatPath(each.path));
        without.push(
          ...chosenValuesIn(form, merged.data)
            .filter(isRefused)
            .map(({ path }) => path),
        );
      }
      if (without.length === refusedBefore) return { ...merged, labels };
      db.fallbacks.count('contribution_dropped');
    }
  }

  /** Postpones the plan, unless the look-ups have already been asked about these values. */
  async check(
    db: Queryable,
    task: TaskState,
    use: Omit<LookupUse, 'byTenant'>,
    data: unknown,
    isWanted: (chosen: ChosenValue) => boolean = () => true,
  ): Promise<CheckedLookups> {
    const chosen = chosenValuesIn(use.form, data).filter(isWanted);
    if (chosen.length === 0) return { issues: [], labels: {} };
    const key = JSON.stringify([use.caller.actor.userId, chosen]);
    const known = this.#known.get(key);
    if (known) return known;
    if (this.#known.size >= maxChecks)
      throw new BatonflowError(
        'task_changed',
        'The task kept changing while the answer was checked. Send it again.',
      );
    const byTenant = await hasTenantsForm(db, task);
    throw new Postponed(async () =>
      this.#known.set(key, await this.#lookups.checkValues(db, { ...use, byTenant }, chosen)),
    );
  }
}
