import type { AnyNode } from 'acorn';
import { isTemplate, readExpression } from '../../../../expressions/template.ts';
import {
  attempt,
  entriesOf,
  getOwn,
  isObject,
  type JsonObject,
  listOf,
  mapEntries,
  memoize,
} from '../../../../forms/json.ts';
import { type Edit, startsWith, valueAt } from '../../../../yaml/edit-data.ts';
import type { DataPath } from '../../../../yaml/problems.ts';
import { literalOf, methodCall, referenceOf, writeLiteral, writePath } from '../../pickers/syntax.ts';
import { jumpFieldsOf, type PlacedStep, stepsOf } from './steps.ts';

// What expressions read, and making them follow a change of name. Only the name itself is rewritten.

/** A root and the keys that follow it, as in `['input', 'amount']`. */
type Keys = string[];

/** Keys that are written out in a text, each with where it is. The index of a row is no key. */
interface Read {
  keys: string[];
  spans: [start: number, end: number][];
  /** The index of the key that is the argument of `pluck`. */
  plucked?: number;
}

/** An expression that does not parse is passed over, with all that follows it. */
function readsOf(text: string): Read[] {
  const reads: Read[] = [];
  for (let open = text.indexOf('${'); open >= 0; ) {
    const offset = open + 2;
    const expression = attempt(() => readExpression(text, offset));
    if (!expression) break;
    const visit = (node: unknown): void => {
      const isChain = /^(Member|Call)Expression$/.test(String(getOwn(node, 'type')));
      const read = isChain && chainOf(node as AnyNode, offset);
      if (read) reads.push(read);
      else if (typeof node === 'object' && node !== null) Object.values(node).forEach(visit);
    };
    visit(expression.node);
    open = text.indexOf('${', expression.end);
  }
  return reads;
}

function chainOf(node: AnyNode, offset: number): Read | undefined {
  const end = offset + node.end;
  if (node.type === 'Identifier') return { keys: [node.name], spans: [[offset + node.start, end]] };
  const [list, column] = methodCall(node, 'pluck') ?? [];
  const rows = list && chainOf(list, offset);
  if (rows && column && literalOf(column) !== undefined) {
    const spans: Read['spans'] = [...rows.spans, [offset + column.start, offset + column.end]];
    return { keys: [...rows.keys, String(literalOf(column))], spans, plucked: rows.keys.length };
  }
  if (node.type !== 'MemberExpression') return undefined;
  const { object, property, computed } = node;
  const holder = chainOf(object, offset);
  const key = getOwn(property, computed ? 'value' : 'name');
  if (!holder || key === undefined) return undefined;
  if (typeof key === 'number') return holder;
  return {
    ...holder,
    keys: [...holder.keys, String(key)],
    spans: [...holder.spans, [offset + object.end, end]],
  };
}

function renamedText(text: string, from: Keys, to: Keys): string {
  const differs = from.findIndex((key, index) => key !== to[index]);
  const kept = differs < 0 ? from.length - 1 : differs;
  const last = from.length - 1;
  return readsOf(text)
    .filter(({ keys }) => startsWith(keys, from))
    .flatMap(({ spans, plucked }) => {
      // A field that leaves its row cannot be followed, and the check reports it.
      if (plucked === last && (kept < last || to.length !== from.length)) return [];
      const written = plucked === last ? writeLiteral(String(to[last])) : writePath(['', ...to.slice(kept)]);
      return { start: spans[kept]?.[0] ?? 0, end: spans[last]?.[1], written };
    })
    .sort((a, b) => b.start - a.start)
    .reduce(
      (renamed, { start, end, written }) => renamed.slice(0, start) + written + renamed.slice(end),
      text,
    );
}

/** A copy in which every expression reads `to` in place of `from`. Both have the same root. */
export function renamedIn(value: unknown, from: Keys, to: Keys): unknown {
  if (isTemplate(value)) return renamedText(value, from, to);
  if (Array.isArray(value)) return value.map((item) => renamedIn(item, from, to));
  return isObject(value) ? mapEntries(value, (part) => renamedIn(part, from, to)) : value;
}

interface Written {
  text: string;
  path: DataPath;
}

function templatesIn(value: unknown, path: DataPath): Written[] {
  if (isTemplate(value)) return [{ text: value, path }];
  const parts = [...listOf(value).entries(), ...entriesOf(value)];
  return parts.flatMap(([key, part]) => templatesIn(part, [...path, key]));
}

/** A step, or the start, with its expressions. */
interface Reader extends PlacedStep {
  templates: Written[];
  /** The ways to write these keys here: as they are, and through the step's `contextData`. */
  spellings(keys: Keys): (Keys | undefined)[];
}

const readersIn = memoize((document: object): Reader[] => {
  const start = { runTitle: getOwn(document, 'runTitle'), attributes: getOwn(document, 'attributes') };
  return [{ path: [], fields: start }, ...stepsOf(document)].map(({ path, fields }) => {
    // A label is plain text, and the steps of a branch are readers themselves.
    const { label: _, branches: __, ...own } = fields as JsonObject;
    const passed = templatesIn(own.contextData, ['contextData']).map(({ text, path: at }) => ({
      whole: referenceOf(text),
      at: at.map(String),
    }));
    const spellings = (keys: Keys): (Keys | undefined)[] => [
      keys,
      ...passed.map(({ whole, at }) =>
        whole && keys.length > whole.length && startsWith(keys, whole)
          ? [...at, ...keys.slice(whole.length)]
          : undefined,
      ),
    ];
    return { path, fields, templates: templatesIn(own, path), spellings };
  });
});

/** Makes the document's expressions read `to` in place of `from`, also where they get it through `contextData`. */
export function followRename(document: unknown, from: Keys, to: Keys): Edit[] {
  return readersIn(Object(document)).flatMap(({ templates, spellings }) => {
    const targets = spellings(to);
    return templates.flatMap(({ text, path }): Edit[] => {
      const value = spellings(from).reduce((renamed, old, index) => {
        const target = targets[index];
        return old && target ? renamedText(renamed, old, target) : renamed;
      }, text);
      return value === text ? [] : [{ type: 'set', path, value }];
    });
  });
}

/** The steps that name this value or a part of it. The start is among them, with an empty path, if its titles do. */
export function readersOf(document: unknown, keys: Keys): PlacedStep[] {
  return readersIn(Object(document)).filter(({ templates, spellings }) =>
    templates.some(({ text }) =>
      readsOf(text).some((read) => spellings(keys).some((each) => each && startsWith(read.keys, each))),
    ),
  );
}

/** Gives a step another id, with the jumps and replies to it and the expressions that read it. */
export function renameStep(document: unknown, path: DataPath, id: string): Edit[] {
  const old = valueAt(document, [...path, 'id']);
  const own: Edit = { type: 'set', path: [...path, 'id'], value: id };
  const steps = stepsOf(document);
  // Of steps that share an id, everything means the first.
  const first = steps.find(({ fields }) => fields.id === old);
  if (typeof old !== 'string' || first?.path.join() !== path.join()) return [own];
  const jumps = steps.flatMap((step) =>
    [...jumpFieldsOf(step.fields), ['to']]
      .filter((field) => valueAt(step.fields, field) === old)
      .map((field): Edit => ({ type: 'set', path: [...step.path, ...field], value: id })),
  );
  return [own, ...jumps, ...followRename(document, ['steps', old], ['steps', id])];
}
