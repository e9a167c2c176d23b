import { numberMistakes } from '../../approvals/numbers.ts';
import type { Steps } from '../../core/async.ts';
import { BatonflowError } from '../../core/errors.ts';
import type { Reference } from '../../expressions/interpreter.ts';
import { isTemplate, maxExpressionLength, parseTemplate } from '../../expressions/template.ts';
import { nearest } from '../../forms/check/spelling.ts';
import { entriesOf, listOf, objectOf } from '../../forms/json.ts';
import { type DataPath, maxIssues, type Problem, shorten } from '../../yaml/problems.ts';
import { expressionRoots } from '../document-run.ts';
import type { StepNode } from '../graph.ts';
import { runShape } from '../step-results.ts';
import { stepTypes } from '../steps/step-types.ts';
import { countExpressions } from '../templates.ts';

interface WrittenTemplate {
  text: string;
  path: DataPath;
  isCondition?: boolean;
}

/** A text is parsed in one piece, which these keep to a tenth of a second and 16 MB. */
const maxDenseLength = 65_536;
const maxInLongText = 32;

/** For a step whose type is not known, so that its expressions are still checked. */
const allTemplateFields = [...new Set(stepTypes.flatMap(({ templateFields = [] }) => templateFields))];

/** Every text of a step that is read as a template. Those of a fork's branches belong to their own steps. */
export function* templatesOf({
  path,
  fields,
  type,
}: Pick<StepNode, 'path' | 'fields' | 'type'>): Generator<WrittenTemplate> {
  for (const field of ['state', ...(type ? (type.templateFields ?? []) : allTemplateFields)])
    yield* templatesIn(fields[field], [...path, field]);
  for (const [index, each] of listOf(fields.cases).entries()) {
    const { when } = objectOf(each);
    if (typeof when === 'string')
      yield { text: when, path: [...path, 'cases', index, 'when'], isCondition: true };
  }
}

function* templatesIn(value: unknown, path: DataPath): Generator<WrittenTemplate> {
  if (isTemplate(value)) yield { text: value, path };
  for (const [index, item] of listOf(value).entries()) yield* templatesIn(item, [...path, index]);
  for (const [key, field] of entriesOf(value)) yield* templatesIn(field, [...path, key]);
}

export function isTooDense(text: string): boolean {
  return text.length > maxDenseLength && countExpressions(text) > maxInLongText;
}

/** Parses each template in the steps. `ids` are those that it may refer to. */
export function* checkExpressions(steps: readonly StepNode[], ids: ReadonlySet<string>): Steps<Problem[]> {
  const problems: Problem[] = [];
  for (const { text, path, isCondition } of steps.flatMap((step) => [...templatesOf(step)])) {
    if (problems.length >= maxIssues) break;
    yield;
    if (isTooDense(text)) {
      const message = `is longer than ${maxDenseLength} characters, and so may hold at most ${maxInLongText} expressions. Split it up`;
      problems.push({ path, message });
      continue;
    }
    try {
      const { whole, references } = parseTemplate(text, expressionRoots);
      const messages = new Set<string>();
      const distinct = new Map(references.map((each) => [`${each.root} ${each.path[0]}`, each]));
      for (const reference of distinct.values()) {
        const message = referenceProblem(reference, ids, messages.size === 0);
        if (message) messages.add(message);
      }
      if (isCondition && !whole) messages.add(`must be one whole expression, such as \${input.amount > 100}`);
      for (const message of messages) problems.push({ path, message });
    } catch (error) {
      if (!(error instanceof BatonflowError)) throw error;
      problems.push({ path, message: withAdvice(error.message, text) });
    }
  }
  return problems;
}

/** The parser says where it stopped, and not what to write. */
function withAdvice(message: string, text: string): string {
  if (
    /invalid number|sequence expressions|expected "}"/.test(message) &&
    text.length <= maxExpressionLength
  ) {
    const [number] = numberMistakes(text).filter(({ isCertain }) => isCertain);
    if (number) return number.message;
  }
  if (/assign/.test(message)) return `${message} To compare two values, write == in place of =`;
  if (!/unexpected|unterminated|expected "}"/.test(message)) return message;
  return `${message} Look for a value, quote or bracket that is missing there. Write && for "and", and || for "or"`;
}

/** Looking for what was meant is slow, so only the first of a text's mistakes gets that. */
function referenceProblem(
  { root, path: [key] }: Reference,
  ids: ReadonlySet<string>,
  isFirst: boolean,
): string | undefined {
  if (root === 'run' && !runShape.names.includes(key ?? ''))
    return 'can read only run.id, run.tenant and run.requester of the run';
  if (root !== 'steps') return undefined;
  if (key === undefined) return `must name a step, as in steps.charge or steps['check-stock']`;
  if (ids.has(key)) return undefined;
  // A dot cannot be followed by an id with a hyphen.
  const hyphenated = isFirst ? [...ids].find((id) => id.startsWith(`${key}-`)) : undefined;
  const meant = isFirst ? (nearest(shorten(key), [...ids]) ?? hyphenated) : undefined;
  const advice = meant
    ? `Did you mean steps${/^\w+$/.test(meant) ? `.${meant}` : `['${meant}']`}?`
    : 'Choose one of the earlier steps';
  return `refers to the step "${shorten(key)}", which does not exist. ${advice}`;
}
