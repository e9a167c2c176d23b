import type { Findings } from '../../forms/shapes/findings.ts';
import { cut } from '../../forms/shapes/wording.ts';
import { type LinkedStep, reachable } from '../step-links.ts';

/** Finds a step whose approval runs straight on into what follows its rejection. Nothing may read its result. */
export function checkSharedEnd(step: LinkedStep, findings: Findings): void {
  const rejected = step.edges.find(({ field, dangling }) => field[0] === 'onRejection' && !dangling)?.to;
  if (!rejected || rejected === step) return;
  const approved = step.edges[0]?.to;
  // A decision may tell the two apart, and a later approval is checked in its own turn.
  const line = reachable(approved, ({ fields, edges }) =>
    fields.type === 'decision' || fields.onRejection !== undefined ? [] : [edges[0]?.to],
  );
  const { type, label, result, state } = rejected.fields;
  // The check of rejections has more to say of calls.
  const hasCall = [...line].some(({ fields }) => fields.type === 'call' || fields.type === 'dispatch');
  if (!line.has(rejected) || (hasCall && type !== 'complete')) return;
  const name = cut(String(label ?? rejected.id));
  const path = [...step.path, 'onRejection'];
  if (type === 'fail')
    findings.refuse(
      path,
      `leads to "${name}", where an approved request would fail too. Give each its own way`,
    );
  else if (type === 'complete' ? [label, result, state].some(isWords) : rejected === approved)
    findings.warn(path, `leads to "${name}", where an approved request goes too. Give each its own way`);
}

function isWords(written: unknown): boolean {
  return typeof written === 'string' && !written.includes('${');
}
