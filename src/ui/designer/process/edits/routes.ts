import { onwardField } from '../../../../documents/step-links.ts';
import { type JsonObject, listOf, objectOf } from '../../../../forms/json.ts';
import { type Edit, valueAt } from '../../../../yaml/edit-data.ts';
import type { DataPath } from '../../../../yaml/problems.ts';
import type { Translator } from '../../../i18n/i18n.tsx';
import { idMaker, isEnding, jumpFieldsOf } from './steps.ts';

/** A step, with where each way out of it leads. */
export interface Stop {
  fields: JsonObject;
  /** By the jump's field, joined with dots. A jump that names no step is left out, and so stays as it is written. */
  ways: Map<string, Target>;
}

/** Undefined is the list's end. */
export type Target = Stop | undefined;

/**
 * One list of steps with every route made explicit. In the text a step falls through to the one below it, so any change
 * of order changes routes. Here order means nothing: change the routes, and `toEdits` writes the jumps that they need.
 */
export class Routes {
  readonly path: DataPath;
  readonly newId: (base: string) => string;
  stops: Stop[];
  first: Target;
  readonly #written: readonly Stop[];

  constructor(document: unknown, path: DataPath) {
    this.path = path;
    this.newId = idMaker(document);
    this.stops = listOf(valueAt(document, path)).map((step) => stopOf(objectOf(step)));
    this.#written = [...this.stops];
    this.first = this.stops[0];
    const byId = new Map(this.stops.toReversed().map((stop) => [stop.fields.id, stop]));
    for (const [index, { fields, ways }] of this.stops.entries())
      for (const field of jumpFieldsOf(fields)) {
        const id = valueAt(fields, field);
        if (id !== undefined && byId.has(id)) ways.set(field.join('.'), byId.get(id));
        if (id === undefined && field[0] === onwardField(fields))
          ways.set(field.join('.'), this.stops[index + 1]);
      }
  }

  /** The steps that a run can get to from `start`, on the ways that `takes` allows. */
  reached(start: Target = this.first, takes: (stop: Stop, way: string) => boolean = () => true): Set<Stop> {
    const reached = new Set(start && [start]);
    for (const stop of reached)
      for (const [way, target] of stop.ways) if (target && takes(stop, way)) reached.add(target);
    return reached;
  }

  /** Sends everything that led to `stop` to `target`. */
  bypass(stop: Stop, target: Target): void {
    if (this.first === stop) this.first = target;
    for (const { ways } of this.stops) for (const [way, to] of ways) if (to === stop) ways.set(way, target);
  }

  /** Adds a step that ends the list. */
  addEnding(id: string, fields: JsonObject): Stop {
    const ending = stopOf({ id: this.newId(id), ...fields });
    this.stops.push(ending);
    return ending;
  }

  /** Call it once, last. It settles the order of `stops`. */
  toEdits(endLabel: string): Edit[] {
    this.#nameTheEnd(endLabel);
    const jumps: Edit[] = [];
    const inserts: Edit[] = [];
    for (const [index, stop] of this.stops.entries()) {
      const changes = changedJumps(stop, this.stops[index + 1]);
      const was = this.#written.indexOf(stop);
      if (was < 0) inserts.push({ type: 'insert', path: this.path, index, value: withJumps(stop, changes) });
      else
        for (const [field, value] of changes)
          jumps.push({ type: 'set', path: [...this.path, was, ...field], value });
    }
    // The new steps go in before the old ones go out, so that the list is never empty.
    const gone = this.#written.filter((stop) => !this.stops.includes(stop));
    const kept = this.stops.filter((stop) => this.#written.includes(stop));
    const removals = gone.map((stop): Edit => {
      const path = [...this.path, this.#written.indexOf(stop) + (kept.length === 0 ? inserts.length : 0)];
      return { type: 'set', path, value: undefined };
    });
    if (kept.length === 0) return [...inserts, ...removals.reverse()];
    const order = this.#written.filter((stop) => kept.includes(stop));
    return [...jumps, ...removals.reverse(), ...movesBetween(order, kept, this.path), ...inserts];
  }

  /** Only the last step can run off the end of the list. Any other way there needs a step to jump to. */
  #nameTheEnd(label: string): void {
    const { first } = this;
    if (first) this.stops = [first, ...this.stops.filter((stop) => stop !== first)];
    const last = this.stops.at(-1);
    const open = this.stops.flatMap((stop) =>
      [...stop.ways].filter(([, to]) => !to).map(([way]) => ({ stop, way })),
    );
    if (first && open.every(({ stop, way }) => stop === last && way === onwardField(stop.fields))) return;
    const ending = stopOf({ id: this.newId('end'), type: 'complete', label });
    for (const { stop, way } of open) stop.ways.set(way, ending);
    const above = open.findLast(({ stop, way }) => way === onwardField(stop.fields))?.stop;
    this.stops.splice(!first ? 0 : above ? this.stops.indexOf(above) + 1 : this.stops.length, 0, ending);
  }
}

export function stopOf(fields: JsonObject): Stop {
  return { fields, ways: new Map() };
}

export function onwardOf({ fields, ways }: Stop): Target {
  return ways.get(onwardField(fields));
}

export function setOnward({ fields, ways }: Stop, target: Target): void {
  if (!isEnding(fields)) ways.set(onwardField(fields), target);
}

/** Puts a step on a way, or at the start, and returns where that led before. */
export function attach(routes: Routes, stop: Stop, from: Stop | undefined, way: string): Target {
  const { stops } = routes;
  const target = from ? from.ways.get(way) : routes.first;
  let index = from ? stops.indexOf(from) + 1 : 0;
  if (from && way !== onwardField(from.fields)) {
    // Above its target if nothing falls into that, so that the text needs no further jump.
    const above = target && stops[stops.indexOf(target) - 1];
    index = target && above && onwardOf(above) !== target ? stops.indexOf(target) : stops.length;
  }
  stops.splice(index, 0, stop);
  if (from) from.ways.set(way, stop);
  else routes.first = stop;
  setOnward(stop, target);
  return target;
}

export interface Change {
  edits: Edit[];
  /** The step to select afterwards, or the start. */
  path: DataPath;
}

/** Ends a change. Without a step to select, it is the branch's fork or the document's start. */
export function finish(t: Translator, routes: Routes, selected: Stop | undefined): Change {
  const edits = routes.toEdits(t('Done'));
  const holder = routes.path.slice(0, -2);
  return { edits, path: selected ? [...routes.path, routes.stops.indexOf(selected)] : holder };
}

type JumpChange = [field: DataPath, id: unknown];

function changedJumps({ fields, ways }: Stop, below: Target): JumpChange[] {
  return jumpFieldsOf(fields).flatMap((field): JumpChange[] => {
    const way = field.join('.');
    if (!ways.has(way)) return [];
    const written = valueAt(fields, field);
    const id = ways.get(way)?.fields.id;
    if (id !== undefined && written === id) return [];
    const wanted = way === onwardField(fields) && ways.get(way) === below ? undefined : id;
    return wanted === written ? [] : [[field, wanted]];
  });
}

function withJumps({ fields }: Stop, changes: JumpChange[]): JsonObject {
  const copy = structuredClone(fields);
  for (const [field, id] of changes) {
    const holder = valueAt(copy, field.slice(0, -1)) as JsonObject;
    const key = String(field.at(-1));
    if (id === undefined) delete holder[key];
    else holder[key] = id;
  }
  return copy;
}

function movesBetween(given: readonly Stop[], wanted: readonly Stop[], path: DataPath): Edit[] {
  const order = [...given];
  const moves: Edit[] = [];
  for (const [index, stop] of wanted.entries()) {
    if (order[index] === stop) continue;
    // One step going down, rather than each of the others going up.
    const [from, to] =
      order[index + 1] === stop
        ? [index, wanted.indexOf(order[index] as Stop)]
        : [order.indexOf(stop), index];
    order.splice(to, 0, ...order.splice(from, 1));
    moves.push({ type: 'move', path, from, to });
  }
  return moves;
}
