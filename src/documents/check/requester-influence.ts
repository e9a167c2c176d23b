import type { AnyNode } from 'acorn';
import { asksForNull } from '../../expressions/strict.ts';
import { isTemplate } from '../../expressions/template.ts';
import { getOwn, listOf, objectOf } from '../../forms/json.ts';
import { operandsOf } from '../../forms/shapes/contradictions.ts';
import {
  expressionsIn,
  inferenceIn,
  receiverOf,
  shapeOfWritten,
  unwrapped,
} from '../../forms/shapes/expression-shape.ts';
import type { Findings, Place } from '../../forms/shapes/findings.ts';
import { mayBe, record, type Shape } from '../../forms/shapes/shape.ts';
import { cut } from '../../forms/shapes/wording.ts';
import { namesAnyone, oneOrEach } from '../../tasks/workflow/written.ts';
import type { Fields } from '../steps/step-type.ts';

// The ways in which a requester could get round a decision: by making it, by choosing who does, or by skipping it.

/** Refuses a task or stage that is given only to the requester, who may not answer it. `scope` is what it reads. */
export function checkOwnDecision(
  fields: Fields,
  path: Place,
  { scope, isDeciding }: { scope: Shape; isDeciding: boolean },
  findings: Findings,
): void {
  if ((fields.excludeRequester ?? isDeciding) !== true) return;
  const users = listOf(getOwn(fields.assignTo, 'users'));
  if (users.length !== 1 || namesAnyone({ ...objectOf(fields.assignTo), users: undefined })) return;
  if (shapeOfWritten(users[0], scope).builtIn === 'requester')
    findings.refuse(
      [...path, 'assignTo'],
      'is given only to the requester, who may not answer it. Choose someone else, or let the requester answer. In YAML, that is excludeRequester: false',
    );
}

/** Warns of a deciding task or a stage that goes to whomever the request names. `scope` is what it reads. */
export function checkChosenApprover(fields: Fields, path: Place, scope: Shape, findings: Findings): void {
  if (fields.eligibleIf !== undefined) return;
  const assignments: [unknown, Place][] = [
    [fields.assignTo, [...path, 'assignTo']],
    ...oneOrEach(fields.escalate, [...path, 'escalate']).map(([each, at]): [unknown, Place] => [
      getOwn(each, 'to'),
      [...at, 'to'],
    ]),
  ];
  const shapeOf = inferenceIn(scope);
  for (const [people, at] of assignments)
    for (const list of ['roles', 'users'])
      for (const [written, place] of oneOrEach(getOwn(people, list), [...at, list])) {
        if (!isTemplate(written) || !findings.spend(written.length)) continue;
        const [field] = (expressionsIn(written)?.parts ?? []).flatMap(({ node }) =>
          freeFieldsIn(node, shapeOf),
        );
        if (field)
          findings.warn(
            place,
            `lets the requester choose who decides, through "${cut(String(field.label ?? field.origin))}". Make that field a choice among those who may decide, or name them here. In YAML, eligibleIf can limit them too`,
          );
      }
}

/** The fields of the request that take any text, and whose text can end up in the expression's value. */
function freeFieldsIn(written: AnyNode, shapeOf: (node: AnyNode) => Shape): Shape[] {
  const node = unwrapped(written);
  const shape = shapeOf(node);
  const value = shape.types.includes('array') ? (shape.item?.() ?? shape) : shape;
  // A field for choosing a person is plainly meant to let the requester choose.
  if (value.choices || [shape, value].some(({ isRestricted, format }) => isRestricted || format === 'person'))
    return [];
  if (node.type !== 'MemberExpression') return sourcesOf(node).flatMap((each) => freeFieldsIn(each, shapeOf));
  const mayHoldText = mayBe(value, 'string') || mayBe(value, 'object');
  return mayHoldText && shape.origin?.startsWith('input.') ? [shape] : [];
}

/** The parts of an expression that its value is made from, and not those that only choose among them. */
function sourcesOf(node: AnyNode): AnyNode[] {
  switch (node.type) {
    case 'ConditionalExpression':
      return [node.consequent, node.alternate];
    case 'LogicalExpression':
      return node.operator === '&&' ? [node.right] : [node.left, node.right];
    case 'BinaryExpression':
      return node.operator === '+' ? [node.left, node.right] : [];
    case 'ArrayExpression':
      return node.elements.filter((each) => each !== null);
    case 'CallExpression':
      return [receiverOf(node) ?? node.arguments].flat();
    default:
      return [];
  }
}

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
