import { allSteps, jumpFields, linkSteps, onwardField } from '../../../../documents/step-links.ts';
import { getOwn, type JsonObject, listOf } from '../../../../forms/json.ts';
import type { DataPath } from '../../../../yaml/problems.ts';

// Finding the steps of a document of any shape, and naming new ones.

export interface PlacedStep {
  path: DataPath;
  fields: JsonObject;
}

/** The steps of a list, and those in its branches. */
export function stepsIn(list: unknown, listPath: DataPath): PlacedStep[] {
  return allSteps(linkSteps(list, listPath));
}

export function stepsOf(document: unknown): PlacedStep[] {
  return stepsIn(getOwn(document, 'steps'), ['steps']);
}

/** The steps that a reply can name. */
export function waitsOf(document: unknown): PlacedStep[] {
  return stepsOf(document).filter(({ fields }) => fields.type === 'wait');
}

export function isEnding({ type }: JsonObject): boolean {
  return type === 'complete' || type === 'fail';
}

export function signalsOf({ signal }: JsonObject): string[] {
  return [signal ?? []].flat().map(String);
}

/** The fields that can name another step, written or not. The default way on is first, and a rejection's before other jumps. */
export function jumpFieldsOf(fields: JsonObject): DataPath[] {
  if (isEnding(fields)) return [];
  return [
    [onwardField(fields)],
    ...listOf(fields.cases).map((_, index) => ['cases', index, 'next']),
    ...Array.from(new Set(['onRejection', ...jumpFields]), (name) => [name]),
  ];
}

/** `base`, or else the first of `base2`, `base3` and so on that is not taken. */
export function freeName(base: string, taken: ReadonlySet<unknown>, separator = ''): string {
  let name = base;
  for (let number = 2; taken.has(name); number++) name = `${base}${separator}${number}`;
  return name;
}

/** Returns a function that gives ids which neither the document nor an earlier call has. */
export function idMaker(document: unknown): (base: string) => string {
  const taken = new Set(stepsOf(document).map(({ fields }) => fields.id));
  return (base) => {
    const id = freeName(base, taken);
    taken.add(id);
    return id;
  };
}
