import { conditionOf, isMet, locate } from './conditions.ts';
import { Field, locks } from './field.ts';
import type { Form, JsonSchema, Path } from './form.ts';
import { isObject, type JsonObject, listOf, own } from './json.ts';
import { pairRows } from './pair-rows.ts';
import { Evaluator } from './schema/evaluator.ts';
import { dependenciesOf, partsOf, propertyNamesOf, schemasFor } from './schema/parts.ts';
import { indexOf, type References } from './schema/references.ts';
import { keyOf } from './schema/value-faults.ts';
import type { Work } from './schema/work.ts';

export interface Sifted {
  data: unknown;
  hidden: Path[];
  excused: Map<object, Set<string>>;
  /** False when the conditions undo each other, such as two answers that each hide the other. */
  settled: boolean;
}

interface Spot {
  field: Field;
  path: Path;
  /** The schemas that apply here under the present answers. */
  schemas: unknown[];
  given: unknown;
  /** What the round before left here. Conditions read this. */
  earlier: unknown;
  /** The form's own value. */
  preset: unknown;
  locked: boolean;
  outer?: Spot;
}

/**
 * Takes out what is hidden and puts back what is read-only. Each round starts again from all that was given,
 * since dropping one stale value can show a field as well as hide one.
 */
export function sift(form: Form, given: unknown, work: Work): Sifted {
  const field = Field.of(form, work);
  const start = {
    field,
    path: [],
    schemas: [form.jsonSchema],
    given,
    preset: form.defaultValues,
    locked: false,
  };
  const results: string[] = [keyOf(given, work)];
  for (let earlier = given; ; ) {
    const round = new Round(form.jsonSchema, work);
    const data = round.value({ ...start, earlier });
    const result = keyOf(data, work);
    if (results.includes(result)) {
      return { data, hidden: round.hidden, excused: round.excused, settled: result === results.at(-1) };
    }
    results.push(result);
    earlier = data;
  }
}

class Round {
  readonly hidden: Path[] = [];
  readonly excused = new Map<object, Set<string>>();
  readonly #references: References;
  readonly #evaluator: Evaluator;
  readonly #work: Work;

  constructor(root: JsonSchema, work: Work) {
    this.#references = indexOf(root).references;
    this.#evaluator = new Evaluator(root, work);
    this.#work = work;
  }

  /** Settles the spot's preset and lock as it goes, for its children and its holder to read. */
  value(spot: Spot): unknown {
    const { field } = spot;
    this.#work.spend(2 + spot.path.length / 8);
    const parts = partsOf(spot.schemas, this.#references, (part) => this.#branches(part, spot), this.#work);
    if (spot.preset === undefined) spot.preset = parts.find((part) => 'default' in part)?.default;
    spot.locked ||= isLocked(field, parts);
    if (spot.locked) spot.given = this.#presetOf(spot, parts);
    const { given } = spot;
    if (field.parts.length === 0) return given;
    if (Array.isArray(given)) return this.#items(spot, parts, given);
    if (isObject(given) || (given === undefined && field.names.size > 0 && !recurs(spot)))
      return this.#fields(spot, parts);
    return given;
  }

  #presetOf({ preset }: Spot, parts: JsonSchema[]): unknown {
    if (preset === undefined) return parts.find((part) => 'const' in part)?.const;
    // A template whose value is missing gives empty text, which the person could not correct.
    return preset === '' && !parts.every((part) => this.#evaluator.holds(part, '')) ? undefined : preset;
  }

  #branches(schema: JsonSchema, { earlier, field }: Spot): unknown[] {
    const value = earlier === undefined && field.names.size > 0 ? {} : earlier;
    if (typeof value !== 'object' || value === null) return [];
    const holds = (part: unknown): boolean => this.#evaluator.holds(part, value);
    const chosen = (options: unknown[]): unknown[] => {
      const fitting = options.filter(holds);
      if (fitting.length > 0) return fitting;
      const meant = isObject(value) ? this.#evaluator.candidates(options, value) : [];
      return meant.length > 0 ? meant : options;
    };
    this.#work.spend(dependenciesOf(schema).length);
    return [
      'if' in schema && (holds(schema.if) ? schema.then : schema.else),
      ...dependenciesOf(schema).map(([name, demand]) => Object.hasOwn(value, name) && demand),
      ...[schema.oneOf, schema.anyOf].filter(Array.isArray).flatMap(chosen),
    ];
  }

  #child(outer: Spot, parts: JsonSchema[], key: string | number): Spot {
    this.#work.spend(parts.length);
    return {
      field: outer.field.child(key),
      path: [...outer.path, key],
      schemas: parts.flatMap((part) => schemasFor(part, key, this.#work)),
      given: own(outer.given, key),
      earlier: own(outer.earlier, key),
      preset: own(outer.preset, key),
      locked: outer.locked,
      outer,
    };
  }

  #fields(spot: Spot, parts: JsonSchema[]): JsonObject | undefined {
    const { field, given = {} } = spot;
    const applying = new Set(parts.flatMap(propertyNamesOf));
    this.#work.spend(applying.size);
    const kept: [string, unknown][] = [];
    const excused = new Set<string>();
    for (const name of new Set([...Object.keys(given as JsonObject), ...field.names])) {
      const child = this.#child(spot, parts, name);
      if (field.names.has(name) && !(applying.has(name) && this.#isDisplayed(child, parts))) {
        this.#work.spend(2 + child.path.length);
        this.hidden.push(child.path);
        excused.add(name);
        continue;
      }
      const value = this.value(child);
      if (value !== undefined) kept.push([name, value]);
      else if (child.locked) excused.add(name);
    }
    if (spot.given === undefined && kept.length === 0) return undefined;
    const data = Object.fromEntries(kept);
    if (excused.size > 0) this.excused.set(data, excused);
    return data;
  }

  #isDisplayed(spot: Spot, holderParts: JsonSchema[]): boolean {
    const isForbidden = holderParts.some(
      (part) => own(part.properties, spot.path.at(-1) as string) === false,
    );
    if (isForbidden && spot.field.parts.length > 0) return false;
    const condition = conditionOf(spot.field);
    const read = (name: string): unknown => {
      this.#work.spend(spot.path.length * (1 + name.length / 16));
      const found = locate(spot.field, name);
      let holder = spot.outer;
      while (holder && holder.field !== found?.holder) holder = holder.outer;
      return found?.keys.reduce<unknown>(own, holder?.earlier);
    };
    return !condition || isMet(condition, read, this.#work);
  }

  #items(spot: Spot, parts: JsonSchema[], items: unknown[]): unknown[] {
    const spots = items.map((_item, index) => this.#child(spot, parts, index));
    const [first] = spots;
    if (first && !spot.locked && spot.field.tupleLength === 0 && listOf(spot.preset).length > 0) {
      const presets = pairRows(items, listOf(spot.preset), (row) => this.#lockedPart(first.field, row));
      for (const [index, child] of spots.entries()) child.preset = presets[index];
    }
    return spots.map((child) => this.value(child)).filter((item) => item !== undefined);
  }

  /** What tells one row from another: its read-only values. */
  #lockedPart(item: Field, row: unknown): string {
    const lockedIn = (field: Field, value: unknown): unknown => {
      this.#work.spend(1 + field.parts.length + field.names.size);
      if (isLocked(field, field.parts)) return value;
      const names = isObject(value) ? [...field.names] : [];
      const found = names.map((name) => [name, lockedIn(field.child(name), own(value, name))]);
      const present = found.filter(([, part]) => part !== undefined);
      return present.length > 0 ? present : undefined;
    };
    return keyOf(lockedIn(item, row), this.#work);
  }
}

export function isLocked(field: Field, parts: readonly JsonSchema[]): boolean {
  return locks(field.ui) || parts.some((part) => part.readOnly === true);
}

/** A section that is left out may still have read-only values, but one that holds itself would never end. */
function recurs({ field, outer }: Spot): boolean {
  const declaring = field.parts.find((part) => propertyNamesOf(part).length > 0) as JsonSchema;
  for (let around = outer; around; around = around.outer)
    if (around.field.parts.includes(declaring)) return true;
  return false;
}
