import type { Findings } from '../../forms/shapes/findings.ts';
import type { DocumentScope } from '../document-scope.ts';
import type { LinkedStep } from '../step-links.ts';

/** Refuses a reply that could never have a signal to answer. */
export function checkReply(step: LinkedStep, scope: DocumentScope, findings: Findings): void {
  const { to } = step.fields;
  if (typeof to !== 'string') return;
  const wait = scope.stepNamed(to);
  if (wait?.fields.type !== 'wait') findings.refuse([...step.path, 'to'], 'must be the id of a wait step');
  else if (!scope.resultAt(step, wait))
    findings.refuse([...step.path, 'to'], 'must be a wait step that comes before this one');
}
