import type { Place, Reading } from './findings.ts';
import type { Mistake, Shape } from './shape.ts';
import { choiceLike, kindName, listed, quoted } from './wording.ts';

interface Side {
  /** As it is written. */
  text: string;
  shape: Shape;
}

const listsByFormat = new Map<unknown, 'roles' | 'users'>([
  ['role', 'roles'],
  ['person', 'users'],
]);

/** Why a comparison would fail, or always come out the same. `operator` may be "includes". */
export function comparisonMistake(
  operator: string,
  sides: readonly Side[],
  path: Place,
  reading: Reading,
): Mistake | undefined {
  const isSwapped = sides[0]?.shape.isWritten === true;
  const [read, other] = (isSwapped ? sides.toReversed() : sides) as [Side, Side];
  const { types } = read.shape;
  if (types.length === 0 || other.shape.types.length === 0) return undefined;
  const common = types.filter((type) => other.shape.types.includes(type));
  const [value] = other.shape.isWritten && other.shape.choices?.length === 1 ? other.shape.choices : [];
  const isOrder = /^[<>]/.test(operator);
  if (common.length === 0) {
    const compared = `${read.text}, which ${operator === 'includes' && !isSwapped ? 'holds' : 'is'} ${kindName(read.shape)}`;
    const message = `compares ${compared}, with ${other.text}, which is ${kindName(other.shape)}. ${conversionFor(read, other)}`;
    return { message, isCertain: true };
  }
  if (common.every((type) => type === 'array' || type === 'object' || (isOrder && type === 'boolean'))) {
    const advice =
      isOrder && common.includes('boolean')
        ? 'Use == instead'
        : 'Compare one of its values, or use includes()';
    return {
      message: `${read.text} is ${kindName(read.shape)}, which cannot be compared so. ${advice}`,
      isCertain: true,
    };
  }
  if (value === undefined || read.shape.isWritten) return undefined;
  if (
    read.shape.format?.startsWith('date') &&
    typeof value === 'string' &&
    !/^(\d{4}(-\d\d|$)|$)/.test(value)
  ) {
    const message = `compares the date ${read.text} with ${quoted(value)}. Write the date as 2030-12-31`;
    return { message, isCertain: true };
  }
  if (isOrder)
    return reading.isShared ? undefined : outOfRange(read, operator.startsWith('>') !== isSwapped, value);
  const list = listsByFormat.get(read.shape.format);
  if (list && value !== '') reading.findings.mention(list, value, path);
  return neverEqual(read, value, reading);
}

function conversionFor(read: Side, other: Side): string {
  const kinds = `${read.shape.types} ${other.shape.types}`;
  if (other.shape.isWritten && kinds === 'number string') return 'Write the number without quotes';
  if (other.shape.isWritten && kinds.startsWith('boolean')) return 'Write true or false, without quotes';
  if (read.shape.choices && !read.shape.isWritten) return `It can be ${listed(read.shape.choices)}`;
  if (kinds === 'array string') return `Write ${read.text}.includes(${other.text})`;
  const text = [read, other].find(({ shape }) => String(shape.types) === 'string')?.text;
  if (text && kinds.includes('date')) return `Write new Date(${text})`;
  if (text && kinds.includes('number')) return `Use a number field, or write Number(${text})`;
  return 'Compare values of the same kind';
}

function neverEqual(
  { text, shape }: Side,
  value: unknown,
  { findings, isShared }: Reading,
): Mistake | undefined {
  const { choices } = shape;
  if (!choices || !findings.spend(choices.length / 16) || choices.includes(value)) return undefined;
  const never = `compares ${text} with ${quoted(value)}, which it can never be`;
  const special = shape.whyNever?.(value);
  if (special) return { ...special, message: `${never}. ${special.message}` };
  const meant = choiceLike(value, shape, findings);
  if (meant === undefined && isShared) return undefined;
  const advice = meant === undefined ? `It can be ${listed(choices)}` : `Did you mean ${quoted(meant)}?`;
  // A test for empty text is meant for a choice that was left out, and does no harm beside one for null.
  return { message: `${never}. ${advice}`, isCertain: !isShared && value !== '' };
}

/** A threshold beyond what the field allows. */
function outOfRange({ text, shape }: Side, isAbove: boolean, value: unknown): Mistake | undefined {
  if (typeof value !== 'number') return undefined;
  for (const schema of shape.schemas ?? []) {
    const limit = isAbove ? schema.maximum : schema.minimum;
    if (typeof limit !== 'number' || (isAbove ? value <= limit : value >= limit)) continue;
    const message = `compares ${text} with ${value}, but that field is at ${isAbove ? 'most' : 'least'} ${limit}, so this never holds. Change the number, or the field's limit`;
    return { message, isCertain: false };
  }
  return undefined;
}
