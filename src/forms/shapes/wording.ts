import type { Findings } from './findings.ts';
import type { Shape, ValueType } from './shape.ts';

const typeNames: Record<ValueType, string> = {
  string: 'text',
  number: 'a number',
  boolean: 'a yes/no value',
  date: 'a point in time',
  array: 'a list',
  object: 'a group of fields',
};

const maxListed = 12;
const maxQuoted = 80;

export function kindName({ types }: Pick<Shape, 'types'>): string {
  return types.map((type) => typeNames[type]).join(' or ');
}

export function cut(text: string): string {
  return text.length > maxQuoted ? `${text.slice(0, maxQuoted).toWellFormed()}…` : text;
}

export function quoted(value: unknown): string {
  return typeof value === 'string' ? `"${cut(value)}"` : cut(String(JSON.stringify(value)));
}

export function listed(values: readonly unknown[]): string {
  return values.slice(0, maxListed).map(quoted).join(', ') + (values.length > maxListed ? ', …' : '');
}

/** The choice that a value was probably meant to be, by its spelling or by what the form calls it. */
export function choiceLike(
  value: unknown,
  { choices = [], choiceLabels = [] }: Shape,
  findings: Findings,
): unknown {
  if (typeof value !== 'string') return undefined;
  const spelt = findings.nearest(
    value,
    choices.filter((each) => typeof each === 'string'),
  );
  const label = spelt === undefined ? findings.nearest(value, choiceLabels) : undefined;
  return label === undefined ? spelt : choices[choiceLabels.indexOf(label)];
}
