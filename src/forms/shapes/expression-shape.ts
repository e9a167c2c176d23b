import type { AnyNode, CallExpression, MemberExpression } from 'acorn';
import { isTemplate, readExpression } from '../../expressions/template.ts';
import { attempt, entriesOf, isObject, memoize, typeOf } from '../json.ts';
import { anything, either, memberOf, plain, record, type Shape, type ValueType, within } from './shape.ts';

/** One `${...}` of a text. */
export interface WrittenExpression {
  node: AnyNode;
  /** Where it starts in the text. The positions of its nodes count from there. */
  offset: number;
}

const maxExpressions = 200;

/** The first expressions of a text, and whether it is one and nothing else. Undefined if it cannot be parsed. */
export function expressionsIn(text: string): { parts: WrittenExpression[]; isWhole: boolean } | undefined {
  return attempt(() => {
    const parts: WrittenExpression[] = [];
    let at = 0;
    for (
      let open = text.indexOf('${');
      open >= 0 && parts.length < maxExpressions;
      open = text.indexOf('${', at)
    ) {
      const { node, end } = readExpression(text, open + 2);
      parts.push({ node, offset: open + 2 });
      at = end;
    }
    return {
      parts,
      isWhole: parts.length === 1 && parts[0]?.offset === 2 && ['', '\n'].includes(text.slice(at)),
    };
  });
}

/** The shape of a written value once its templates are filled in. The fields of `scope` are what they can read. */
export function shapeOfWritten(written: unknown, scope: Shape): Shape {
  if (isTemplate(written)) {
    const { parts: [first] = [], isWhole = true } = expressionsIn(written) ?? {};
    if (!isWhole) return plain('string');
    return first ? inferenceIn(scope)(first.node) : anything;
  }
  if (Array.isArray(written))
    return plain('array', { item: () => either(written.map((item) => shapeOfWritten(item, scope))) });
  if (!isObject(written)) return shapeOfLiteral(written);
  return record(entriesOf(written).map(([name, value]) => [name, () => shapeOfWritten(value, scope)]));
}

function shapeOfLiteral(value: unknown): Shape {
  const type = typeOf(value);
  return ['string', 'number', 'boolean'].includes(type)
    ? plain(type as ValueType, { choices: [value] })
    : anything;
}

export function unwrapped(node: AnyNode): AnyNode {
  return node.type === 'ParenthesizedExpression' || node.type === 'ChainExpression'
    ? unwrapped(node.expression)
    : node;
}

/** Undefined if the key is computed. */
export function keyOf({ computed, property }: MemberExpression): string | undefined {
  if (computed) return property.type === 'Literal' ? String(property.value) : undefined;
  return property.type === 'Identifier' ? property.name : undefined;
}

/** What a method is called on. Undefined for a function, such as `Math.max`. */
export function receiverOf({ callee }: CallExpression): AnyNode | undefined {
  if (callee.type !== 'MemberExpression') return undefined;
  const { object } = callee;
  return object.type === 'Identifier' && ['Math', 'Date'].includes(object.name) ? undefined : object;
}

export function calledName({ callee }: CallExpression): string {
  if (callee.type === 'MemberExpression') return keyOf(callee) ?? '';
  return callee.type === 'Identifier' ? callee.name : '';
}

/** Returns the function that tells the shape of each part of an expression. */
export function inferenceIn(scope: Shape): (node: AnyNode) => Shape {
  const shapeOf: (node: AnyNode) => Shape = memoize((node: AnyNode) => infer(unwrapped(node)));
  const missingOf = (nodes: readonly AnyNode[]): Shape['missing'] =>
    nodes.map((node) => shapeOf(node).missing).find(Boolean);

  function infer(node: AnyNode): Shape {
    switch (node.type) {
      case 'Literal':
        return shapeOfLiteral(node.value);
      case 'Identifier':
        return memberOf(scope, node.name) ?? anything;
      case 'MemberExpression': {
        const key = keyOf(node);
        return (key !== undefined && memberOf(shapeOf(node.object), key)) || anything;
      }
      case 'ArrayExpression':
        return plain('array', {
          item: () => either(node.elements.map((each) => (each ? shapeOf(each) : anything))),
        });
      case 'ObjectExpression':
        return record(
          node.properties.flatMap((each): [string, () => Shape][] => {
            if (each.type !== 'Property') return [];
            const { key, value } = each;
            const name = key.type === 'Identifier' ? key.name : String(Reflect.get(key, 'value'));
            return [[name, () => shapeOf(value)]];
          }),
        );
      case 'UnaryExpression':
        return node.operator === '!'
          ? plain('boolean')
          : plain('number', { missing: missingOf([node.argument]) });
      case 'BinaryExpression': {
        if (!'+-*/%'.includes(node.operator)) return plain('boolean');
        const sides = [node.left, node.right];
        const are = (type: ValueType): boolean[] => sides.map((side) => String(shapeOf(side).types) === type);
        if (node.operator === '+' && are('string').includes(true)) return plain('string');
        if (node.operator === '+' && are('number').includes(false)) return anything;
        return plain('number', { missing: missingOf(sides) });
      }
      case 'LogicalExpression': {
        const [left, right] = [shapeOf(node.left), shapeOf(node.right)];
        return either([node.operator === '&&' ? left : { ...left, missing: undefined }, right]);
      }
      case 'ConditionalExpression':
        // The test most likely asks whether the value is there.
        return { ...either([shapeOf(node.consequent), shapeOf(node.alternate)]), missing: undefined };
      case 'NewExpression':
        return plain('date', { missing: missingOf(node.arguments) });
      case 'CallExpression': {
        const [name, receiver] = [calledName(node), receiverOf(node)];
        if (!receiver)
          return name === 'String'
            ? plain('string')
            : plain('number', { missing: missingOf(node.arguments) });
        const type = /^(includes|startsWith|endsWith)$/.test(name) ? 'boolean' : 'string';
        return within(plain(name === 'getTime' ? 'number' : type), shapeOf(receiver).missing);
      }
      default:
        return anything;
    }
  }

  return shapeOf;
}
