import { conditionOf } from '../conditions.ts';
import { choicesOf, defaultIn, Field } from '../field.ts';
import type { Form, JsonSchema, Path } from '../form.ts';
import { getOwn, isBlank, isObject, type JsonObject, listOf } from '../json.ts';
import { hasHiddenWidget, isDisplayOnly, isLocked } from '../locks.ts';
import type { AnswerIssue } from '../schema/evaluator.ts';
import type { StepBudget } from '../schema/step-budget.ts';
import { dependenciesOf, isFixed, noBranches, propertyNamesOf } from '../schema/traversal.ts';
import { valueKey } from '../schema/value-keywords.ts';
import { startedAlternatives } from './alternatives.ts';
import { childContext, type FieldContext, meetsCondition, SchemaReader } from './field-context.ts';
import { fingerprintOf, matchRows, type RowFingerprint } from './match-rows.ts';
import { allows, dateOrderIssues, disabledOptionIssues, rowCountIssues } from './ui-limits.ts';

export interface NormalizedAnswer {
  data: unknown;
  /** The fields and sections that conditions hide. */
  hidden: Path[];
  /** For each object in `data`, the fields that `required` does not apply to. */
  excused: Map<object, Set<string>>;
  /** The fields and sections that are read-only. What is inside one is not listed. */
  locked: Path[];
  /** What normalizing cannot fix without guessing. */
  issues: AnswerIssue[];
  /** The alternatives that a section must fit, besides what the schema demands, since they hold what was entered. */
  started: { path: Path; section: JsonObject; alternative: JsonSchema }[];
  /** False when the conditions undo each other, such as two answers that each hide the other. */
  isStable: boolean;
}

/**
 * Removes hidden and undeclared fields, and restores read-only ones. Each pass starts again from all that
 * was given, since dropping one stale value can show a field as well as hide one. `stored` is the form before it
 * was presented. A `dryRun` treats the presets as an answer, and ignores `ui:displayIf`.
 */
export function normalizeAnswer(
  form: Form,
  given: unknown,
  budget: StepBudget,
  stored: Form = form,
  { dryRun = false } = {},
): NormalizedAnswer {
  const field = Field.of(form, budget);
  const root = stored === form ? field : Field.of(stored, budget);
  const reader = new SchemaReader(form.jsonSchema, budget);
  const start = { field, path: [], schemas: [form.jsonSchema], given, preset: form.defaultValues };
  const results: string[] = [valueKey(given, budget)];
  for (let previous = given; ; ) {
    const pass = new NormalizePass(reader, { root, defaultValues: stored.defaultValues }, dryRun);
    const data = pass.value({ ...start, locked: false, previous });
    const result = valueKey(data, budget);
    if (results.includes(result)) {
      const { hidden, excused, locked, issues, started } = pass;
      return { data, hidden, excused, locked, issues, started, isStable: result === results.at(-1) };
    }
    results.push(result);
    previous = data;
  }
}

/** The form before roles and the context took anything out of it. */
interface OriginalForm {
  root: Field;
  defaultValues: unknown;
}

/** One walk over an answer. Conditions read the result of the pass before, and passes repeat until that stops changing. */
class NormalizePass {
  readonly hidden: Path[] = [];
  readonly excused = new Map<object, Set<string>>();
  readonly locked: Path[] = [];
  readonly issues: AnswerIssue[] = [];
  readonly started: NormalizedAnswer['started'] = [];
  /** The sections that hold read-only values and nothing from the person. */
  readonly #untouched = new Set<unknown>();
  readonly #dryRun: boolean;
  readonly #original: OriginalForm;
  readonly #reader: SchemaReader;
  readonly #budget: StepBudget;

  constructor(reader: SchemaReader, original: OriginalForm, dryRun: boolean) {
    this.#original = original;
    this.#dryRun = dryRun;
    this.#reader = reader;
    this.#budget = reader.budget;
  }

  /** Returns the normalized value. It also sets `preset` and `locked` on the context, for its children and its parent. */
  value(context: FieldContext): unknown {
    const { field } = context;
    this.#budget.spend(2 + context.path.length / 8);
    const previous = context.previous === undefined && field.names.size > 0 ? {} : context.previous;
    const parts = this.#reader.applying(context.schemas, previous);
    const locking = context.locked ? undefined : this.#reader.locking(field, context.schemas);
    if (locking) this.locked.push(context.path);
    context.locked ||= locking !== undefined;
    const showsNothing = isDisplayOnly(field) && context.preset === undefined;
    if (locking && context.ambiguousRow && context.given === undefined && !showsNothing) {
      const message = 'could be any of the rows that the form gave. Send it with its read-only values';
      this.issues.push({ path: context.ambiguousRow, message });
    }
    if (context.preset === undefined) context.preset = defaultIn([...parts, ...(locking ?? [])]);
    if (context.locked) context.given = this.#presetOf(context, [...parts, ...(locking ?? [])]);
    else if (this.#dryRun) context.given = context.preset ?? context.given;
    else this.issues.push(...disabledOptionIssues(context, this.#budget));
    const { given } = context;
    if (field.parts.length === 0) return given;
    if (isObject(given)) return this.#fields(context, parts);
    if (Array.isArray(given) && (field.isList || field.names.size === 0))
      return this.#items(context, parts, given);
    if (field.names.size === 0) return given;
    if (given === undefined) return isRecursive(context) ? given : this.#fields(context, parts);
    return this.#inPlaceOfSection(context, parts);
  }

  /** Null or text must not take the place of a section's read-only values. Null means that the section was left out. */
  #inPlaceOfSection(context: FieldContext, parts: JsonSchema[]): unknown {
    const { given, preset, previous, path } = context;
    const isSection =
      isObject(preset) || (preset === undefined && parts.some((part) => propertyNamesOf(part).length > 0));
    if (!isSection || context.locked || !context.outer) return given;
    const leftOut = { ...context, given: undefined, previous: isObject(previous) ? previous : undefined };
    const section = this.value(leftOut);
    if (section === undefined) return given;
    if (given === null) return this.#isUnfinished(context, section) ? null : section;
    this.issues.push({ path, message: 'must be an object' });
    return given;
  }

  #isUnfinished({ schemas }: FieldContext, section: unknown): boolean {
    if (this.#dryRun || !this.#untouched.has(section)) return false;
    return schemas.some((schema) => !this.#reader.issues(schema, section, this.excused).next().done);
  }

  #presetOf({ field, schemas, preset }: FieldContext, parts: JsonSchema[]): unknown {
    if (preset === undefined) return parts.find((part) => 'const' in part)?.const;
    // The person could correct neither the empty text of a template whose value is missing, nor what is only shown.
    const mustFit = preset === '' ? parts : isDisplayOnly(field) ? schemas : [];
    return mustFit.every((schema) => this.#reader.isValid(schema, preset)) ? preset : undefined;
  }

  #fields(context: FieldContext, fitting: JsonSchema[]): JsonObject | undefined {
    const { field, given = {} } = context;
    const started = context.locked || this.#dryRun ? [] : startedAlternatives(context, fitting, this.#reader);
    const parts = [...fitting, ...this.#reader.applying(started, context.previous)];
    const applying = new Set(parts.flatMap(propertyNamesOf));
    this.#budget.spend(applying.size);
    const kept: [string, unknown][] = [];
    const excused = new Set<string>();
    let isTouched = false;
    for (const name of new Set([...Object.keys(given as JsonObject), ...field.names])) {
      const child = childContext(context, parts, name, this.#budget);
      if (!field.names.has(name) && !this.#acceptsUndeclared(context, parts, child)) continue;
      if (field.names.has(name) && !(applying.has(name) && this.#isDisplayed(child, parts))) {
        this.#budget.spend(2 + child.path.length);
        this.hidden.push(child.path);
        excused.add(name);
        if (this.#dryRun && !applying.has(name)) this.#checkInactiveBranch(child, field);
        continue;
      }
      const isSection = child.field.names.size > 0;
      const triesSection = this.#dryRun && isSection && context.given !== undefined;
      if (triesSection && this.#isAlwaysRequired(context, child) && !isRecursive(child)) child.given ??= {};
      let value = this.#mayBeLeftOut(context, child) ? this.#leftOutSection(child) : this.value(child);
      if (value === undefined && child.locked && takesOnlyNull(child.field) && requires(parts, name))
        value = null;
      if (value === undefined && this.#isLeftToClient(context, child)) value = getOwn(given, name);
      if (value === undefined) {
        if (child.locked && this.#mayLackPreset(context, child)) excused.add(name);
        continue;
      }
      // Blank text is an answer where the form itself put it, or lists it as an option.
      if (isBlank(value) && (child.locked || choicesOf(child.field).includes(value))) excused.add(name);
      // Read-only values alone do not oblige anyone to fill in an optional section.
      if (isSection && !child.locked && !requires(parts, name) && this.#isUnfinished(child, value)) continue;
      kept.push([name, value]);
      isTouched ||= !child.locked && !this.#untouched.has(value);
    }
    if (context.given === undefined && kept.length === 0) return undefined;
    const data = Object.fromEntries(kept);
    if (isTouched && !this.#dryRun) this.issues.push(...dateOrderIssues(context, data));
    if (excused.size > 0) this.excused.set(data, excused);
    if (kept.length > 0 && !isTouched) this.#untouched.add(data);
    for (const alternative of started) this.started.push({ path: context.path, section: data, alternative });
    return data;
  }

  /** A section is required so that its own rules apply. Whoever has nothing to put in it need not send `{}`. */
  #mayBeLeftOut(parent: FieldContext, child: FieldContext): boolean {
    if (this.#dryRun || parent.locked || parent.given === undefined || child.given !== undefined)
      return false;
    if (!child.field.parts.some(({ type }) => type === 'object') || isRecursive(child)) return false;
    // As it is stored, since roles may hide all its fields.
    const stored = child.path.reduce((outer, key) => outer.child(key), this.#original.root);
    const certain = this.#reader.partsOf(parent.schemas, noBranches);
    return stored.names.size > 0 && requires(certain, child.path.at(-1) as string);
  }

  /** Stays missing if an empty one would not do. */
  #leftOutSection(context: FieldContext): unknown {
    context.given = {};
    const section = this.value(context);
    if (!isObject(section) || Object.keys(section).length > 0) return section;
    this.#untouched.add(section);
    return this.#isUnfinished(context, section) ? undefined : section;
  }

  /** A field that `additionalProperties: false` forbids is kept too, so that it is refused by name. */
  #acceptsUndeclared(parent: FieldContext, parts: JsonSchema[], { schemas, path }: FieldContext): boolean {
    const name = path.at(-1) as string;
    const mentionsIt = (part: JsonSchema): boolean => {
      const demanded = [part.required, ...dependenciesOf(part).map(([, demand]) => demand)].flatMap(listOf);
      this.#budget.spend(1 + demanded.length / 8);
      return 'unevaluatedProperties' in part || isFixed(part) || demanded.includes(name);
    };
    if (parent.locked || schemas.length > 0 || parts.some(mentionsIt)) return true;
    // A section does not become free-form because roles hide all its fields, or the context generates none.
    const stored = parent.path.reduce((outer, key) => outer.child(key), this.#original.root);
    return [parent.field, stored].every(
      ({ names, ui, parts: all }) =>
        names.size === 0 && !ui['ui:fieldsFrom'] && !all.some((part) => part.patternProperties),
    );
  }

  /** Whether a required field that the person cannot fill in may be missing. */
  #mayLackPreset(parent: FieldContext, context: FieldContext): boolean {
    if (isDisplayOnly(context.field)) return true;
    if (context.added) return false;
    // No new task lacks a required hidden value, but one that is stored may, and must still be answerable.
    return !this.#isAlwaysRequired(parent, context) || (hasHiddenWidget(context.field) && !this.#dryRun);
  }

  /** A required hidden field that the form has no value for. Only a task from 0.1.0 has one, and its client fills it in. */
  #isLeftToClient(parent: FieldContext, context: FieldContext): boolean {
    if (this.#dryRun || parent.locked || context.added || !hasHiddenWidget(context.field)) return false;
    const hasDefault = context.path.reduce<unknown>(getOwn, this.#original.defaultValues) !== undefined;
    return !hasDefault && this.#isAlwaysRequired(parent, context);
  }

  #isAlwaysRequired(parent: FieldContext, { field, path }: FieldContext): boolean {
    const certain = this.#reader.partsOf(parent.schemas, noBranches);
    return !conditionOf(field) && requires(certain, path.at(-1) as string);
  }

  /** A read-only value of a branch that does not apply yet must fit one of the branches. */
  #checkInactiveBranch({ field, path, preset }: FieldContext, parent: Field): void {
    const value = preset ?? defaultIn(field.parts);
    if (value === undefined || value === '' || typeof value === 'object') return;
    if (!isLocked(field, field.parts) || isDisplayOnly(field)) return;
    const schemas = parent.parts.flatMap((part) => getOwn(part.properties, path.at(-1) as string) ?? []);
    const issues = schemas.map((schema) => this.#reader.issues(schema, value).next().value);
    if (issues[0] && issues.every(Boolean)) this.issues.push({ path, message: issues[0].message });
  }

  #isDisplayed(context: FieldContext, parentParts: JsonSchema[]): boolean {
    const name = context.path.at(-1) as string;
    const isForbidden = parentParts.some((part) => getOwn(part.properties, name) === false);
    if (isForbidden && context.field.parts.length > 0) return false;
    return this.#dryRun || meetsCondition(context, this.#budget);
  }

  #items(context: FieldContext, parts: JsonSchema[], items: unknown[]): unknown[] {
    const { tupleLength } = context.field;
    const isClosed = tupleLength > 0 && !context.locked && !parts.some((part) => 'unevaluatedItems' in part);
    const contexts = items
      .map((_item, index) => childContext(context, parts, index, this.#budget))
      .filter(({ schemas }, index) => !isClosed || index < tupleLength || schemas.length > 0);
    if (!context.locked && !this.#dryRun && tupleLength === 0) this.#matchToPresets(context, parts, contexts);
    else if (!context.locked) for (const child of contexts) child.added ||= child.preset === undefined;
    if (!context.locked && !this.#dryRun && this.#hasPresetRows(context))
      this.issues.push(...rowCountIssues(context, parts, contexts, this.#budget));
    return contexts.map((child) => this.value(child)).filter((item) => item !== undefined);
  }

  /** Whether the list has a default, even a template that found nothing. Without one, there are no rows to keep. */
  #hasPresetRows({ preset, path }: FieldContext): boolean {
    const inside = (parent: unknown, key: string | number): unknown =>
      isObject(parent) ? getOwn(parent, key) : parent;
    return (preset ?? path.reduce(inside, this.#original.defaultValues)) !== undefined;
  }

  /** Sets each row's `preset` to the one that it came from. */
  #matchToPresets({ field, preset }: FieldContext, parts: JsonSchema[], rows: FieldContext[]): void {
    const [first] = rows;
    const presets = listOf(preset);
    if (!first || presets.length === 0) {
      for (const row of rows) row.added = true;
      return;
    }
    const fingerprint = (row: unknown): RowFingerprint =>
      fingerprintOf(first.field, first.schemas, row, this.#reader);
    const canGrow =
      allows(field, 'addable') &&
      !parts.some(({ minItems, maxItems }) => minItems === presets.length && maxItems === presets.length);
    const fingerprints = rows.map(({ given }) => fingerprint(given));
    const origins = matchRows(fingerprints, presets.map(fingerprint), canGrow, this.#budget);
    for (const [index, origin] of origins.entries()) {
      const row = rows[index] as FieldContext;
      const from = typeof origin === 'object' ? origin.oneOf : origin;
      row.preset = typeof from === 'number' ? presets[from] : undefined;
      row.added ||= origin === 'added';
      row.unidentified ||= fingerprints[index]?.distinctive.length === 0;
      if (typeof origin === 'object') row.ambiguousRow = row.path;
      if (origin !== 'unknown') continue;
      const message = 'is none of the rows that the form gave: its read-only values were changed or repeated';
      this.issues.push({ path: row.path, message });
    }
  }
}

function requires(parts: JsonSchema[], name: string): boolean {
  return parts.some((part) => listOf(part.required).includes(name));
}

function takesOnlyNull({ parts }: Field): boolean {
  return parts.length > 0 && parts.every(({ type }) => type === 'null');
}

/** A section that is left out may still have read-only values, but one that holds itself would never end. */
function isRecursive({ field, outer }: FieldContext): boolean {
  const declaring = field.parts.find((part) => propertyNamesOf(part).length > 0) as JsonSchema;
  for (let around = outer; around; around = around.outer)
    if (around.field.parts.includes(declaring)) return true;
  return false;
}
