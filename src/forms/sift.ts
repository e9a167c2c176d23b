import { conditionOf, isMet, locate } from './conditions.ts';
import { Field, uiOption } from './field.ts';
import type { Form, JsonSchema, Path } from './form.ts';
import { isObject, type JsonObject, listOf, own } from './json.ts';
import { isLocked } from './locks.ts';
import { type Mark, pairRows } from './pair-rows.ts';
import { markOf } from './row-mark.ts';
import { Evaluator, type FormIssue } from './schema/evaluator.ts';
import { propertyNamesOf, schemasFor } from './schema/parts.ts';
import { keyOf } from './schema/value-faults.ts';
import type { Work } from './schema/work.ts';
import { SchemaReader } from './schema-reader.ts';

export interface Sifted {
  data: unknown;
  hidden: Path[];
  excused: Map<object, Set<string>>;
  /** The fields and sections that are read-only. What is inside one is not listed. */
  locked: Path[];
  /** What cannot be put right without guessing. */
  issues: FormIssue[];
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
  /** In a row that the person added. */
  added?: boolean;
  /** In a row that fits several presets. That is a fault only if it leaves a read-only value open. */
  ambiguousRow?: Path;
  outer?: Spot;
}

/**
 * Takes out what is hidden and puts back what is read-only. Each round starts again from all that was given,
 * since dropping one stale value can show a field as well as hide one.
 */
export function sift(form: Form, given: unknown, work: Work): Sifted {
  return settle(form, given, work, false);
}

/** The form's own values as if they were an answer, whatever `ui:displayIf` hides at first. */
export function siftOwn(form: Form, work: Work): Sifted {
  return settle(form, form.defaultValues, work, true);
}

function settle(form: Form, given: unknown, work: Work, isRehearsal: boolean): Sifted {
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
    const round = new Round(form.jsonSchema, work, isRehearsal);
    const data = round.value({ ...start, earlier });
    const result = keyOf(data, work);
    if (results.includes(result)) {
      const { hidden, excused, locked, issues } = round;
      return { data, hidden, excused, locked, issues, settled: result === results.at(-1) };
    }
    results.push(result);
    earlier = data;
  }
}

class Round {
  readonly hidden: Path[] = [];
  readonly excused = new Map<object, Set<string>>();
  readonly locked: Path[] = [];
  readonly issues: FormIssue[] = [];
  /** The sections that hold read-only values and nothing from the person. */
  readonly #untouched = new Set<unknown>();
  readonly #isRehearsal: boolean;
  readonly #reader: SchemaReader;
  readonly #evaluator: Evaluator;
  readonly #work: Work;

  constructor(root: JsonSchema, work: Work, isRehearsal: boolean) {
    this.#isRehearsal = isRehearsal;
    this.#reader = new SchemaReader(root, work);
    this.#evaluator = new Evaluator(root, work);
    this.#work = work;
  }

  /** Settles the spot's preset and lock as it goes, for its children and its holder to read. */
  value(spot: Spot): unknown {
    const { field } = spot;
    this.#work.spend(2 + spot.path.length / 8);
    const parts = this.#reader.applying(
      spot.schemas,
      spot.earlier === undefined && field.names.size > 0 ? {} : spot.earlier,
    );
    const locking = spot.locked ? undefined : this.#reader.locking(field, spot.schemas);
    if (locking) this.locked.push(spot.path);
    spot.locked ||= locking !== undefined;
    if (locking && spot.ambiguousRow && spot.given === undefined) {
      const message = 'could be any of the rows that the form gave. Send it with its read-only values';
      this.issues.push({ path: spot.ambiguousRow, message });
    }
    if (spot.preset === undefined)
      spot.preset = [...parts, ...(locking ?? [])].find((part) => 'default' in part)?.default;
    if (spot.locked) spot.given = this.#presetOf(spot, [...parts, ...(locking ?? [])]);
    else if (this.#isRehearsal) spot.given = spot.preset ?? spot.given;
    const { given } = spot;
    if (field.parts.length === 0) return given;
    if (isObject(given)) return this.#fields(spot, parts);
    if (Array.isArray(given) && (field.isList || field.names.size === 0))
      return this.#items(spot, parts, given);
    if (field.names.size === 0) return given;
    if (given === undefined) return recurs(spot) ? given : this.#fields(spot, parts);
    return this.#inPlaceOfSection(spot, parts);
  }

  /** Null or text must not take the place of a section's read-only values. Null is the section left out. */
  #inPlaceOfSection(spot: Spot, parts: JsonSchema[]): unknown {
    const { given, preset, earlier, path } = spot;
    const isSection =
      isObject(preset) || (preset === undefined && parts.some((part) => propertyNamesOf(part).length > 0));
    if (!isSection || spot.locked || !spot.outer) return given;
    const section = this.value({
      ...spot,
      given: undefined,
      earlier: isObject(earlier) ? earlier : undefined,
    });
    if (section === undefined) return given;
    if (given === null) return this.#isUnfinished(spot, section) ? null : section;
    this.issues.push({ path, message: 'must be an object' });
    return given;
  }

  #isUnfinished({ schemas }: Spot, section: unknown): boolean {
    if (this.#isRehearsal || !this.#untouched.has(section)) return false;
    return schemas.some((schema) => !this.#evaluator.faults(schema, section, this.excused).next().done);
  }

  #presetOf({ preset }: Spot, parts: JsonSchema[]): unknown {
    if (preset === undefined) return parts.find((part) => 'const' in part)?.const;
    // A template whose value is missing gives empty text, which the person could not correct.
    return preset === '' && !parts.every((part) => this.#evaluator.holds(part, '')) ? undefined : preset;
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
      added: outer.added,
      ambiguousRow: outer.ambiguousRow,
      outer,
    };
  }

  #fields(spot: Spot, parts: JsonSchema[]): JsonObject | undefined {
    const { field, given = {} } = spot;
    const applying = new Set(parts.flatMap(propertyNamesOf));
    this.#work.spend(applying.size);
    const kept: [string, unknown][] = [];
    const excused = new Set<string>();
    let isTouched = false;
    for (const name of new Set([...Object.keys(given as JsonObject), ...field.names])) {
      const child = this.#child(spot, parts, name);
      if (field.names.has(name) && !(applying.has(name) && this.#isDisplayed(child, parts))) {
        this.#work.spend(2 + child.path.length);
        this.hidden.push(child.path);
        excused.add(name);
        if (this.#isRehearsal && !applying.has(name)) this.#rehearseDormant(child, field);
        continue;
      }
      const isSection = child.field.names.size > 0;
      if (
        this.#isRehearsal &&
        isSection &&
        spot.given !== undefined &&
        this.#isAlwaysAsked(spot, child) &&
        !recurs(child)
      )
        child.given ??= {};
      const value = this.value(child);
      if (value === undefined) {
        if (child.locked && !child.added && !this.#isAlwaysAsked(spot, child)) excused.add(name);
        continue;
      }
      // Read-only values alone do not oblige anyone to fill in an optional section.
      if (isSection && !child.locked && !requires(parts, name) && this.#isUnfinished(child, value)) continue;
      kept.push([name, value]);
      isTouched ||= !child.locked && !this.#untouched.has(value);
    }
    if (spot.given === undefined && kept.length === 0) return undefined;
    const data = Object.fromEntries(kept);
    if (excused.size > 0) this.excused.set(data, excused);
    if (kept.length > 0 && !isTouched) this.#untouched.add(data);
    return data;
  }

  #isAlwaysAsked(holder: Spot, { field, path }: Spot): boolean {
    const certain = this.#reader.certain(holder.schemas);
    return !conditionOf(field) && requires(certain, path.at(-1) as string);
  }

  /** A read-only value of a branch that does not apply yet must fit one of the branches. */
  #rehearseDormant({ field, path, preset }: Spot, holder: Field): void {
    const value = preset ?? field.parts.find((part) => 'default' in part)?.default;
    if (value === undefined || value === '' || typeof value === 'object' || !isLocked(field, field.parts))
      return;
    const schemas = holder.parts.flatMap((part) => own(part.properties, path.at(-1) as string) ?? []);
    const faults = schemas.map((schema) => this.#evaluator.faults(schema, value).next().value);
    if (faults[0] && faults.every(Boolean)) this.issues.push({ path, message: faults[0].message });
  }

  #isDisplayed(spot: Spot, holderParts: JsonSchema[]): boolean {
    const isForbidden = holderParts.some(
      (part) => own(part.properties, spot.path.at(-1) as string) === false,
    );
    if (isForbidden && spot.field.parts.length > 0) return false;
    const condition = this.#isRehearsal ? undefined : conditionOf(spot.field);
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
    if (!spot.locked && !this.#isRehearsal && spot.field.tupleLength === 0) this.#pair(spot, parts, spots);
    else if (!spot.locked) for (const child of spots) child.added ||= child.preset === undefined;
    return spots.map((child) => this.value(child)).filter((item) => item !== undefined);
  }

  /** Gives each row the preset that it came from. */
  #pair({ field, preset }: Spot, parts: JsonSchema[], rows: Spot[]): void {
    const [first] = rows;
    const presets = listOf(preset);
    if (!first || presets.length === 0) {
      for (const row of rows) row.added = true;
      return;
    }
    const mark = (row: unknown): Mark => markOf(first.field, first.schemas, row, this.#reader);
    const canGrow =
      uiOption(field.ui, 'addable') !== false &&
      !parts.some(({ minItems, maxItems }) => minItems === presets.length && maxItems === presets.length);
    const sources = pairRows(
      rows.map(({ given }) => mark(given)),
      presets.map(mark),
      canGrow,
      this.#work,
    );
    for (const [index, source] of sources.entries()) {
      const row = rows[index] as Spot;
      const from = typeof source === 'object' ? source.oneOf : source;
      row.preset = typeof from === 'number' ? presets[from] : undefined;
      row.added ||= source === 'added';
      if (typeof source === 'object') row.ambiguousRow = row.path;
      if (source !== 'unknown') continue;
      const message = 'is none of the rows that the form gave: its read-only values were changed or repeated';
      this.issues.push({ path: row.path, message });
    }
  }
}

function requires(parts: JsonSchema[], name: string): boolean {
  return parts.some((part) => listOf(part.required).includes(name));
}

/** A section that is left out may still have read-only values, but one that holds itself would never end. */
function recurs({ field, outer }: Spot): boolean {
  const declaring = field.parts.find((part) => propertyNamesOf(part).length > 0) as JsonSchema;
  for (let around = outer; around; around = around.outer)
    if (around.field.parts.includes(declaring)) return true;
  return false;
}
