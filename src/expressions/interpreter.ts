import type { AnyNode, CallExpression, Identifier, MemberExpression, ObjectExpression } from 'acorn';
import { listNames } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { callMethod, functions, methodNames } from './calls.ts';
import { type Environment, evaluationError, parseError } from './environment.ts';
import { binaryOperators, unaryOperators } from './operators.ts';
import {
  asksForNull,
  isNullLiteral,
  MissingValue,
  requireBoolean,
  requireComparable,
  requireSameKind,
} from './strict.ts';
import { isMissing, propertyOf, toDate } from './values.ts';

export type Evaluate = (environment: Environment) => unknown;

/** Stands for what a person has yet to choose in the designer. It is always refused. */
export const unfinished = 'unfinished';

/** A use of a root name. */
export interface Reference {
  root: string;
  /** All the keys that follow the root, as far as they are written out. */
  path: string[];
}

/**
 * Turns a syntax tree into a function. Syntax that has no case here is refused, so what is allowed is exactly what can
 * be evaluated. `offset` is where the expression starts in the template `source`. For `strict`, see strict.ts.
 */
export function interpret(
  tree: AnyNode,
  roots: readonly string[],
  { source, offset, strict }: { source: string; offset: number; strict: boolean },
): [Evaluate, Reference[]] {
  const references: Reference[] = [];
  /** The nodes that are a root name and written keys alone. */
  const paths = new WeakMap<AnyNode, Reference>();
  let depth = 0;
  const refuse = (node: AnyNode, problem: string): Error => parseError(problem, offset + node.start);

  function build(node: AnyNode, mayBeMissing = false): Evaluate {
    if (++depth > limits.maxPayloadDepth) {
      throw refuse(node, `the expression is nested more than ${limits.maxPayloadDepth} levels deep`);
    }
    const evaluate = buildByType(node, mayBeMissing);
    depth--;
    return strict && !mayBeMissing && !isNullLiteral(node) ? required(node, evaluate) : evaluate;
  }

  function required(node: AnyNode, evaluate: Evaluate): Evaluate {
    const reference = paths.get(node);
    const path = reference ? [reference.root, ...reference.path] : [];
    const written = source.slice(offset + node.start, offset + node.end);
    return (environment) => {
      const value = evaluate(environment);
      if (isMissing(value)) throw new MissingValue(written, path);
      return value;
    };
  }

  function buildTest(node: AnyNode, operator: string): Evaluate {
    const evaluate = build(node);
    return strict ? (environment) => requireBoolean(operator, evaluate(environment)) : evaluate;
  }

  function buildByType(node: AnyNode, mayBeMissing: boolean): Evaluate {
    switch (node.type) {
      case 'Literal': {
        const { value } = node;
        if (node.regex || node.bigint || value === Number.POSITIVE_INFINITY) {
          throw refuse(node, 'a literal must be text, a finite number, true, false or null');
        }
        return () => value;
      }
      case 'Identifier':
        return buildRoot(node);
      case 'ParenthesizedExpression':
      case 'ChainExpression':
        return build(node.expression, mayBeMissing);
      case 'MemberExpression':
        return buildMember(node);
      case 'CallExpression':
        return buildCall(node, mayBeMissing);
      case 'ObjectExpression':
        return buildObject(node);
      case 'ArrayExpression':
        if (node.elements.includes(null)) throw refuse(node, 'the list has an empty place');
        return buildList(node.elements as AnyNode[]);
      case 'UnaryExpression': {
        const apply = operatorOf(unaryOperators, node);
        const operand = node.operator === '!' ? buildTest(node.argument, '!') : build(node.argument);
        return (environment) => apply(operand(environment));
      }
      case 'BinaryExpression': {
        const apply = operatorOf(binaryOperators, node);
        const isNullTest = strict && asksForNull(node);
        const [left, right] = [build(node.left, isNullTest), build(node.right, isNullTest)];
        if (!strict) return (environment) => apply(left(environment), right(environment), environment);
        return (environment) => {
          const [one, other] = [left(environment) ?? null, right(environment) ?? null];
          requireComparable(node.operator, one, other);
          return apply(one, other, environment);
        };
      }
      case 'LogicalExpression': {
        const { operator } = node;
        const left = operator === '??' ? build(node.left, true) : buildTest(node.left, operator);
        const right = build(node.right, mayBeMissing && operator === '??');
        if (operator === '&&') return (environment) => left(environment) && right(environment);
        if (operator === '||') return (environment) => left(environment) || right(environment);
        return (environment) => left(environment) ?? right(environment);
      }
      case 'ConditionalExpression': {
        const test = buildTest(node.test, '?');
        const [yes, no] = [build(node.consequent), build(node.alternate)];
        return (environment) => (test(environment) ? yes(environment) : no(environment));
      }
      case 'NewExpression': {
        if (nameOf(node.callee) !== 'Date' || node.arguments.length > 1) {
          throw refuse(node, '"new" is allowed only as new Date() and new Date(value)');
        }
        const given = node.arguments[0] && build(node.arguments[0]);
        return (environment) => toDate(given ? given(environment) : environment.now, environment);
      }
      default:
        throw refuse(node, `${node.type.replace(/\B[A-Z]/g, ' $&').toLowerCase()}s are not allowed`);
    }
  }

  function buildRoot(node: Identifier): Evaluate {
    const root = node.name;
    if (root === 'undefined') return () => undefined;
    if (root === unfinished) throw evaluationError('This is not finished. Fill it in, or remove it');
    if (!roots.includes(root)) {
      throw refuse(node, `"${root}" is not known. An expression can read: ${listNames(roots)}`);
    }
    const reference: Reference = { root, path: [] };
    references.push(reference);
    paths.set(node, reference);
    return ({ values }) => propertyOf(values, root);
  }

  function buildMember(node: MemberExpression): Evaluate {
    const written = node.computed ? literalOf(node.property) : nameOf(node.property);
    const holder = node.object.type === 'Identifier' ? buildRoot(node.object) : build(node.object, true);
    const reference = paths.get(node.object);
    if (reference && written !== undefined) {
      reference.path.push(written);
      paths.set(node, reference);
    }
    const key = node.computed ? build(node.property) : () => written;
    return (environment) => propertyOf(holder(environment), key(environment));
  }

  function buildCall({ callee, arguments: nodes }: CallExpression, mayBeMissing: boolean): Evaluate {
    const member = callee.type === 'MemberExpression' && !callee.computed ? callee : undefined;
    const name = nameOf(member?.property ?? callee) ?? '';
    const call = functions.get(member ? `${nameOf(member.object)}.${name}` : name);
    // These give a missing value for a missing one, so that `Number(x) ?? 0` works.
    const given = buildList(nodes, mayBeMissing && !!call && name !== 'String');
    if (call) return (environment) => call(given(environment), environment);
    if (!member || !methodNames.has(name)) {
      const allowed = listNames([...functions.keys(), ...methodNames]);
      throw refuse(member?.property ?? callee, `this call is not allowed. The calls are: ${allowed}`);
    }
    const receiver = build(member.object, mayBeMissing);
    return (environment) => {
      const [value, values] = [receiver(environment), given(environment)];
      const result = callMethod(name, value, values, environment);
      if (strict && name === 'includes' && Array.isArray(value))
        for (const item of value) requireSameKind(name, item, values[0]);
      return result;
    };
  }

  function buildObject({ properties }: ObjectExpression): Evaluate {
    const fields = properties.map((property): [string, Evaluate] => {
      const plain = property.type === 'Property' && !property.computed;
      const key = plain ? (nameOf(property.key) ?? literalOf(property.key)) : undefined;
      if (!plain || key === undefined || key === '__proto__') {
        throw refuse(property, 'a field must be written as name: value');
      }
      return [key, build(property.value)];
    });
    return (environment) => Object.fromEntries(fields.map(([key, value]) => [key, value(environment)]));
  }

  function buildList(
    nodes: readonly AnyNode[],
    mayBeMissing = false,
  ): (environment: Environment) => unknown[] {
    const items = nodes.map((node) => build(node, mayBeMissing));
    return (environment) => items.map((item) => item(environment));
  }

  function operatorOf<Apply>(known: Record<string, Apply>, node: AnyNode & { operator: string }): Apply {
    const apply = known[node.operator];
    if (apply) return apply;
    throw refuse(node, `the operator "${node.operator}" is not allowed`);
  }

  return [build(tree), references];
}

function nameOf(node: AnyNode): string | undefined {
  return node.type === 'Identifier' ? node.name : undefined;
}

function literalOf(node: AnyNode): string | undefined {
  return node.type === 'Literal' ? String(node.value) : undefined;
}
