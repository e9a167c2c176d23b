import type { Field } from '../field.ts';
import { cut } from './wording.ts';

/** What is wrong with a field's `ui:notBefore`, if anything. */
export function notBeforeMistake(field: Field): string | undefined {
  const other = field.ui['ui:notBefore'];
  if (other === undefined) return undefined;
  const formatOf = ({ parts }: Field): unknown =>
    parts.find(({ format }) => format === 'date' || format === 'date-time')?.format;
  if (!formatOf(field)) return 'works only on a date field. Remove it';
  if (typeof other !== 'string' || other === field.path.at(-1) || !field.parent?.names.has(other))
    return `"${cut(String(other))}" is not another field beside this one. Choose a date of the same group`;
  if (formatOf(field.parent.child(other)) === formatOf(field)) return undefined;
  return `"${cut(other)}" is not the same kind of date as this field. Give both a time, or neither`;
}
