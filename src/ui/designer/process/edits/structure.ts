import { onwardField } from '../../../../documents/step-links.ts';
import { getOwn, isObject, type JsonObject, listOf, mapEntries } from '../../../../forms/json.ts';
import { type Edit, valueAt } from '../../../../yaml/edit-data.ts';
import type { DataPath } from '../../../../yaml/problems.ts';
import type { Translator } from '../../../i18n/i18n.tsx';
import type { InsertPlace } from '../../diagram/flow.ts';
import { escapeText } from '../../pickers/syntax.ts';
import { renamedIn } from './references.ts';
import { addRejection, rejecterOf, withoutRejections } from './rejections.ts';
import {
  attach,
  type Change,
  finish,
  onwardOf,
  Routes,
  type Stop,
  setOnward,
  stopOf,
  type Target,
} from './routes.ts';
import { isEnding, jumpFieldsOf, signalsOf, stepsIn, stepsOf } from './steps.ts';

// The changes to the shape of a process. Each leaves every route that it is not about as it was.

/** `build` gets a function that makes ids. An approval gets a way for its rejection, and each case one to the same step. */
export function insertStep(
  t: Translator,
  document: unknown,
  place: InsertPlace,
  build: (newId: (base: string) => string) => JsonObject,
): Change {
  const routes = new Routes(document, place.list);
  const stop = stopOf(build(routes.newId));
  dropUnusedEndings(routes, () => {
    const from = stopAt(routes, place.from);
    const way = (place.field ?? []).join('.');
    const rejecter = rejecterOf(routes, from, way);
    const target = attach(routes, stop, from, way);
    for (const index of listOf(stop.fields.cases).keys()) stop.ways.set(`cases.${index}.next`, target);
    if (stop.fields.type !== 'approval') return;
    // After a rejection, an approval is an appeal: its yes must not run on into the rejection's end.
    stop.ways.set('onRejection', rejecter ? target : addRejection(t, routes, stop));
    if (rejecter) setOnward(stop, onwardOf(rejecter));
  });
  return finish(t, routes, stop);
}

/** Also deletes what only this step led to. Undefined for an ending that a path cannot do without. */
export function deleteStep(
  t: Translator,
  document: unknown,
  path: DataPath,
): (Change & { deleted: JsonObject[] }) | undefined {
  const { routes, stop } = locate(document, path);
  const reached = routes.reached();
  const below = routes.stops[routes.stops.indexOf(stop) + 1];
  // An ending that has cut off the steps below it gives them back.
  const cutOff = below && !reached.has(below) ? below : undefined;
  const onward = isEnding(stop.fields) ? cutOff : onwardOf(stop);
  const before = routes.stops.find(({ ways }) => [...ways.values()].includes(stop));
  routes.bypass(stop, onward === stop ? undefined : onward);
  const left = routes.first ? routes.reached() : new Set();
  const deleted = routes.stops.filter((each) => each === stop || (reached.has(each) && !left.has(each)));
  routes.stops = routes.stops.filter((each) => !deleted.includes(each));
  for (const each of deleted) routes.bypass(each, undefined);
  const count = routes.stops.length;
  const change = finish(t, routes, before && routes.stops.includes(before) ? before : undefined);
  if (isEnding(stop.fields) && routes.stops.length > count) return undefined;
  const gone = deleted.map(({ fields }) => fields);
  return { ...change, edits: [...change.edits, ...unusedSignals(document, gone)], deleted: gone };
}

/** A declaration goes with the last step that waits for it, unless it has a schema. */
function unusedSignals(document: unknown, deleted: JsonObject[]): Edit[] {
  const gone = stepsIn(deleted, []).map(({ fields }) => fields);
  const left = stepsOf(document).flatMap(({ fields }) => (gone.includes(fields) ? [] : signalsOf(fields)));
  return gone
    .flatMap(signalsOf)
    .filter((name) => !left.includes(name) && valueAt(document, ['signals', name]) === true)
    .map((name) => ({ type: 'set', path: ['signals', name], value: undefined }));
}

/** Where in its list a step can be moved to, without cutting anything off or making a yes end as a no. */
export function placesFor(document: unknown, path: DataPath): InsertPlace[] {
  const { routes, stop } = locate(document, path);
  if (isEnding(stop.fields) || onwardOf(stop) === stop) return [];
  const list = routes.path;
  const others = routes.reached(
    routes.first,
    (from, way) => from !== stop || way === onwardField(stop.fields),
  );
  const isDeciding = stop.ways.has('onRejection');
  const approved = withoutRejections(routes);
  const places = routes.stops.flatMap((from, index) =>
    jumpFieldsOf(from.fields)
      .filter((field) => {
        const way = field.join('.');
        if (from === stop || !others.has(from) || !from.ways.has(way)) return false;
        return from.ways.get(way) !== stop && !(isDeciding && (way === 'onRejection' || !approved.has(from)));
      })
      .map((field) => ({ list, from: index, field })),
  );
  return routes.first === stop ? places : [{ list }, ...places];
}

/** `place` is one of `placesFor`. The step keeps its other ways, such as that of a rejection. */
export function moveStep(t: Translator, document: unknown, path: DataPath, place: InsertPlace): Change {
  const { routes, stop } = locate(document, path);
  const from = stopAt(routes, place.from);
  routes.bypass(stop, onwardOf(stop));
  routes.stops = routes.stops.filter((other) => other !== stop);
  attach(routes, stop, from, (place.field ?? []).join('.'));
  return finish(t, routes, stop);
}

/** Puts a copy after a step that is no ending. */
export function duplicateStep(t: Translator, document: unknown, path: DataPath): Change {
  const { routes, stop } = locate(document, path);
  const ids = new Map(
    stepsIn([stop.fields], []).map(({ fields: { id } }) => [
      id,
      routes.newId(String(id).replace(/\B\d+$/, '')),
    ]),
  );
  let fields = withIds(stop.fields, ids);
  // The copy may read what its own branches give, and what the original gave.
  for (const [old, id] of [...ids].slice(1))
    fields = renamedIn(fields, ['steps', String(old)], ['steps', id]) as JsonObject;
  if (typeof fields.label === 'string') fields.label = t('{name} (copy)', { name: fields.label });
  const copy = { fields, ways: new Map(stop.ways) };
  attach(routes, copy, stop, onwardField(stop.fields));
  return finish(t, routes, copy);
}

function withIds(fields: JsonObject, ids: ReadonlyMap<unknown, string>, isInner = false): JsonObject {
  const copy: JsonObject = { ...structuredClone(fields), id: ids.get(fields.id) };
  for (const field of isInner ? [...jumpFieldsOf(copy), ['to']] : []) {
    const id = ids.get(valueAt(copy, field));
    if (id) (valueAt(copy, field.slice(0, -1)) as JsonObject)[String(field.at(-1))] = id;
  }
  if (isObject(copy.branches))
    copy.branches = mapEntries(copy.branches, (branch) =>
      listOf(branch).map((step) => (isObject(step) ? withIds(step, ids, true) : step)),
    );
  return copy;
}

/** Where a jump is to lead: to the step with this index, to a new ending, or nowhere in particular. */
export type JumpChoice = number | 'ending' | 'none';

export function setJump(
  t: Translator,
  document: unknown,
  path: DataPath,
  field: DataPath,
  choice: JumpChoice,
): Change {
  const { routes, stop } = locate(document, path);
  const way = field.join('.');
  dropUnusedEndings(routes, () => {
    if (choice === 'none') stop.ways.delete(way);
    else if (choice !== 'ending') stop.ways.set(way, routes.stops[choice]);
    else if (way === 'onRejection') stop.ways.set(way, addRejection(t, routes, stop));
    else if (way === onwardField(stop.fields) || field[0] === 'cases') stop.ways.set(way, undefined);
    // What went wrong must not look like a success, also not to the steps after a fork.
    else stop.ways.set(way, routes.addEnding('stopped', stopped(t)));
  });
  const { edits, path: after } = finish(t, routes, stop);
  // A case is nothing without its jump.
  const unset = field[0] === 'cases' ? field.slice(0, 2) : field;
  const removal: Edit[] =
    choice === 'none' ? [{ type: 'set', path: [...after, ...unset], value: undefined }] : [];
  return { edits: [...edits, ...removal], path: after };
}

/** Adds a case to a decision. It leads where the default way does, until steps are put on it. */
export function addCase(t: Translator, document: unknown, path: DataPath): Change {
  const { routes, stop } = locate(document, path);
  const cases = listOf(getOwn(stop.fields, 'cases'));
  const target = onwardOf(stop) ?? routes.addEnding('end', { type: 'complete', label: t('Done') });
  setOnward(stop, target);
  const { edits, path: after } = finish(t, routes, stop);
  const value = { next: target.fields.id };
  return {
    edits: [...edits, { type: 'insert', path: [...after, 'cases'], index: cases.length, value }],
    path: after,
  };
}

function locate(document: unknown, path: DataPath): { routes: Routes; stop: Stop } {
  const routes = new Routes(document, path.slice(0, -1));
  return { routes, stop: routes.stops[Number(path.at(-1))] as Stop };
}

function stopAt(routes: Routes, index: number | undefined): Stop | undefined {
  return index === undefined ? undefined : routes.stops[index];
}

function stopped(t: Translator): JsonObject {
  return { type: 'fail', label: t('Stopped'), message: escapeText(t('The request could not be finished.')) };
}

/** An ending has no use once nothing leads to it. Other steps stay, and the check points them out. */
function dropUnusedEndings(routes: Routes, change: () => void): void {
  const used = (): Set<Target> =>
    new Set([routes.first, ...routes.stops.flatMap(({ ways }) => [...ways.values()])]);
  const before = used();
  change();
  const after = used();
  routes.stops = routes.stops.filter(
    (stop) => !isEnding(stop.fields) || !before.has(stop) || after.has(stop),
  );
}
