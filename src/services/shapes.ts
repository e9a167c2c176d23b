import type { Operation } from '../workflow/actions.ts';
import type { WorkflowPlan } from '../workflow/plan.ts';
import type { Operations } from './operations.ts';

/** What is wrong with a workflow's use of a target, as the end of a sentence about that target. */
export function problemWith(
  operations: Operations,
  { kind, target }: WorkflowPlan['uses'][number],
  byTenant: boolean,
): string | undefined {
  const operation = operations.find(target);
  if (!operation) return "is in none of the engine's services";
  if (byTenant && !operation.openToTenants) return "is not open to tenants' documents";
  if (operation.oneWay) return `is one-way, and a ${kind} needs an acknowledgement`;
  if (kind !== 'call' && operation.result) return `returns a result, which a ${kind} would drop`;
  if (kind !== 'call' && !takesOnePayload(operation))
    return `does not take exactly one payload, as a ${kind} needs`;
  if (operations.isDeliverable(operation)) return undefined;
  return `has no handler, and there is no destination for the service "${operation.service}"`;
}

/** A handler's parameters are the payload and the delivery. */
function takesOnePayload({ payload, handle }: Operation): boolean {
  return payload !== false && (handle?.length ?? 0) <= 2;
}
