import { toErrorRecord } from '../core/error-record.ts';
import type { DocumentPlanCheck, ReservedNames } from '../documents/check/check-document.ts';
import { currentFormat } from '../documents/store.ts';
import { concurrencyNeed } from '../runs/concurrency/place.ts';
import { restartNeed } from '../runs/storage/carried-steps.ts';
import { type OpenOperation, openOperations } from '../services/open-operations.ts';
import { idsOf, type Operations, problemWith } from '../services/operations.ts';
import type { Operation } from '../workflow/actions.ts';
import { describeWorkflow } from '../workflow/define-workflow.ts';
import type { PlanFault, WorkflowPlan } from '../workflow/program.ts';

/** A rule of your own for every workflow. It returns or throws its objections. */
export type WorkflowValidator = (plan: WorkflowPlan) => readonly string[] | string | undefined;

/** An older worker would ignore the rules that it does not know. */
const formatNeed = `documents:${currentFormat}`;

/** Checks workflows against the engine around them: those in code at start, and documents when they are published. */
export class CompositionCheck {
  readonly #operations: Operations;
  readonly #reserved: ReservedNames;
  readonly #validators: readonly WorkflowValidator[];
  readonly #open = new Map<boolean, OpenOperation[]>();

  constructor(operations: Operations, validators: readonly WorkflowValidator[], reserved: ReservedNames) {
    this.#operations = operations;
    this.#reserved = reserved;
    this.#validators = validators;
  }

  /** What this process has, of all that a workflow may require. */
  get capabilities(): string[] {
    const operations = this.#operations.shared.filter((each) => this.#operations.isDeliverable(each));
    const open = operations.filter(({ openToTenants }) => openToTenants);
    return [
      formatNeed,
      restartNeed,
      concurrencyNeed,
      ...operations.flatMap(idsOf).map((id) => needOf(id, false)),
      ...open.flatMap(idsOf).map((id) => needOf(id, true)),
    ];
  }

  /** What a tenant's documents, or else the system's, may use. The result is shared, and must not be changed. */
  operationsFor(byTenant: boolean): OpenOperation[] {
    const open = this.#open.get(byTenant) ?? openOperations(this.#operations, byTenant);
    this.#open.set(byTenant, open);
    return open;
  }

  /** Task types are left to the caller: they are in the database, where every worker finds them. */
  check(plan: WorkflowPlan): DocumentPlanCheck {
    const byTenant = plan.scope !== 'system';
    const faults: PlanFault[] = [];
    const requires = new Set(plan.source === 'document' ? [formatNeed] : []);
    const refuse = (step: string, problem: string): void => {
      faults.push({ step, message: `${describeWorkflow(plan)}, step "${step}": ${problem}.` });
    };
    for (const use of plan.uses) {
      const problem = problemWith(this.#operations, use, plan);
      if (problem) refuse(use.step, `the target "${use.target}" ${problem}`);
      else requires.add(needOf((this.#operations.find(use.target) as Operation).id, byTenant));
    }
    for (const objection of this.#validators.flatMap((validator) => objectionsOf(validator, plan))) {
      faults.push({ message: `${describeWorkflow(plan)}: ${objection}` });
    }
    return { faults, requires: [...requires], reserved: this.#reserved };
  }
}

function objectionsOf(validator: WorkflowValidator, plan: WorkflowPlan): readonly string[] {
  try {
    return [validator(plan) ?? []].flat();
  } catch (error) {
    return [toErrorRecord(error).message];
  }
}

/** A worker on which an operation is no longer open to tenants leaves their documents' runs alone. */
function needOf(id: string, byTenant: boolean): string {
  return `${byTenant ? 'open' : 'operation'}:${id}`;
}
