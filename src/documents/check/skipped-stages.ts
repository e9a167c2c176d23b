import type { AnyNode } from 'acorn';
import { asksForNull } from '../../expressions/strict.ts';
import { operandsOf } from '../../forms/shapes/contradictions.ts';
import { expressionsIn, inferenceIn } from '../../forms/shapes/expression-shape.ts';
import type { Findings, Place } from '../../forms/shapes/findings.ts';
import { record, type Shape } from '../../forms/shapes/shape.ts';
import { cut } from '../../forms/shapes/wording.ts';

/** Warns of a stage for large amounts that a requester escapes by giving no amount. `context` is its `contextData`. */
export function checkThreshold(when: unknown, path: Place, context: Shape, findings: Findings): void {
  if (typeof when !== 'string' || !when.includes('null') || !findings.spend(when.length)) return;
  const [part] = expressionsIn(when)?.parts ?? [];
  if (!part) return;
  const shapeOf = inferenceIn(record([['contextData', context]]));
  const testsIn = (node: AnyNode, operator: string) =>
    operandsOf(node, operator).filter((each) => each.type === 'BinaryExpression');
  // The stage may apply for the very reason that the field is empty.
  const allowedFor = new Set(
    testsIn(part.node, '||')
      .filter((test) => asksForNull(test) && test.operator.startsWith('='))
      .map(({ left }) => shapeOf(left).origin),
  );
  for (const way of operandsOf(part.node, '||')) {
    const tests = testsIn(way, '&&');
    const guarded = new Set(tests.filter(asksForNull).map(({ left }) => shapeOf(left).origin));
    for (const { operator, left } of tests) {
      const { missing, types, origin, label = origin } = shapeOf(left);
      if (!operator.startsWith('>') || missing !== 'optional' || String(types) !== 'number') continue;
      if (origin?.startsWith('input.') && guarded.has(origin) && !allowedFor.has(origin))
        findings.warn(
          path,
          `lets a request skip this stage by leaving "${cut(String(label))}" empty. Make that field required`,
        );
    }
  }
}
