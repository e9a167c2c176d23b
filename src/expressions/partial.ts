import type { AnyNode } from 'acorn';
import type { Environment } from './environment.ts';
import { type Evaluate, interpret } from './interpreter.ts';
import { asksForNull } from './strict.ts';
import { readExpression } from './template.ts';

// Evaluates what it can of a strict expression while one of its root names has no value yet.

const unknown = Symbol('unknown');

/**
 * Throws what a part that does not read `unknownRoot` would throw, if some value of that root could lead to the part.
 * `source` is one valid expression, and `environment` has the other roots.
 */
export function evaluateWithout(unknownRoot: string, source: string, environment: Environment): void {
  const offset = source.indexOf('${') + 2;
  const roots = [unknownRoot, ...Object.keys(environment.values)];
  const knownPart = (node: AnyNode, strict = true): Evaluate | undefined => {
    const [evaluate, references] = interpret(node, roots, { source, offset, strict });
    return references.some(({ root }) => root === unknownRoot) ? undefined : evaluate;
  };

  function visit(node: AnyNode): unknown {
    const known = knownPart(node);
    if (known) return known(environment);
    if (node.type === 'ParenthesizedExpression' || node.type === 'ChainExpression')
      return visit(node.expression);
    if (node.type === 'UnaryExpression') {
      const value = visit(node.argument);
      return node.operator === '!' && value !== unknown ? !value : unknown;
    }
    if (node.type === 'ConditionalExpression') {
      const test = visit(node.test);
      if (test !== unknown) return visit(test ? node.consequent : node.alternate);
    }
    if (node.type === 'LogicalExpression' && node.operator === '??')
      return knownPart(node.left, false)?.(environment) ?? visitAll([node.right]);
    if (node.type === 'LogicalExpression') {
      const decisive = node.operator === '||';
      const left = visit(node.left);
      if (left === decisive) return left;
      const right = visit(node.right);
      return left === unknown && right !== decisive ? unknown : right;
    }
    return visitAll(requiredOperandsOf(node, roots));
  }

  function visitAll(nodes: readonly AnyNode[]): typeof unknown {
    for (const node of nodes) visit(node);
    return unknown;
  }

  visit(readExpression(source, offset).node);
}

function requiredOperandsOf(node: AnyNode, roots: readonly string[]): AnyNode[] {
  switch (node.type) {
    case 'ConditionalExpression':
      return [node.consequent, node.alternate];
    case 'BinaryExpression':
      return asksForNull(node) ? [] : [node.left, node.right];
    case 'MemberExpression':
      return node.computed ? [node.object, node.property] : [];
    case 'ArrayExpression':
      return node.elements as AnyNode[];
    case 'NewExpression':
      return node.arguments;
    case 'CallExpression': {
      const receiver = node.callee.type === 'MemberExpression' ? node.callee.object : undefined;
      // Such as Math.
      const isNamespace = receiver?.type === 'Identifier' && !roots.includes(receiver.name);
      return receiver && !isNamespace ? [receiver, ...node.arguments] : node.arguments;
    }
    default:
      return [];
  }
}
