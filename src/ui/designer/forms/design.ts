import { createContext, use, useState } from 'react';
import type { ValueChoice } from '../../../documents/values.ts';
import type { Path } from '../../../forms/form.ts';
import { startsWith } from '../../../yaml/edit-data.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useCatalog } from '../catalog.ts';
import { usualCurrency } from '../currencies.ts';
import { makeApproval } from './decision.ts';
import {
  addField,
  duplicateField,
  isKeyTaken,
  moveField,
  type Place,
  type Refusal,
  removeField,
  renameField,
} from './model/edits.ts';
import { keyFor } from './model/keys.ts';
import { newField, type PaletteKind } from './model/kinds.ts';
import {
  type FormField,
  type FormUse,
  fieldAt,
  idOf,
  isDeclared,
  type Outline,
  optionOf,
} from './model/outline.ts';

/** What reads the form's answer, such as the later steps of a process. A path has keys and no indexes. */
interface FieldReaders {
  /** The names of whatever reads this field, or something inside it. */
  of(path: string[]): string[];
  /** Called in the event that gives a field another key or group. */
  follow(from: string[], to: string[]): void;
}

export interface DesignOptions {
  use: FormUse;
  /** What the form's templates can read. */
  values?: ValueChoice[];
  readers?: FieldReaders;
}

/** The form that is being designed, and the changes that also move the selection. */
export interface Design {
  outline: Outline;
  use: FormUse;
  values: ValueChoice[];
  selected?: FormField;
  /** `serial` stays the same while the selected field is renamed or moved. `focus` asks for the keyboard's focus. */
  selection: { serial: number; focus?: 'panel' | 'list' };
  /** Why the last change was not made. */
  refusal?: Refusal;
  select(path: Path | undefined, focus?: 'panel' | 'list'): void;
  /** Without a place, it goes after the selected field, or into it. */
  add(kind: PaletteKind, place?: Place): void;
  addDecision(): void;
  duplicate(field: FormField): void;
  move(field: FormField, place: Place): void;
  rename(field: FormField, key: string): void;
  /** Gives the field the key that suits its label, if it `isNew`. */
  followLabel(field: FormField, label: string): void;
  remove(field: FormField): void;
  readersOf(field: FormField): string[];
  /** Whether it was added here, nobody chose its key, and nothing outside the form reads it. */
  isNew(field: FormField): boolean;
}

export const DesignContext = createContext<Design | undefined>(undefined);

export const useDesign = (): Design => use(DesignContext) as Design;

const keysOf = (path: Path): string[] => path.filter((key) => typeof key === 'string');
const noValues: ValueChoice[] = [];

export function useDesignState(outline: Outline, { use, values = noValues, readers }: DesignOptions): Design {
  const { t, format } = useI18n();
  const { lookups } = useCatalog();
  const [selection, setSelection] = useState<Design['selection'] & { path?: Path; refusal?: Refusal }>({
    serial: 0,
  });
  // Undo can bring back a field that was here from the start, at the path of one that was added since.
  const [original] = useState(() => new Set(outline.fields.map(({ id }) => id)));
  const [added, setAdded] = useState<Path[]>([]);
  const selected = fieldAt(outline, selection.path);

  const select: Design['select'] = (path, focus) =>
    setSelection(({ serial }) => ({ path, focus, serial: serial + 1 }));
  const readersOf: Design['readersOf'] = ({ path }) => readers?.of(keysOf(path)) ?? [];
  const isNew: Design['isNew'] = (field) =>
    !original.has(field.id) && added.some((path) => idOf(path) === field.id) && readersOf(field).length === 0;

  function relocate(field: FormField, to: Path | Refusal, staysNew = true): void {
    const serial = selection.serial + Number(field !== selected);
    const focus = field === selected ? selection.focus : undefined;
    if (typeof to === 'string') {
      setSelection({ serial, focus, path: field.path, refusal: to });
      return;
    }
    setSelection({ serial, focus, path: to });
    if (idOf(to) === field.id) return;
    readers?.follow(keysOf(field.path), keysOf(to));
    setAdded(
      added
        .filter((path) => staysNew || idOf(path) !== field.id)
        .map((path) => (startsWith(path, field.path) ? [...to, ...path.slice(field.path.length)] : path)),
    );
  }

  return {
    outline,
    use,
    values,
    selected,
    selection,
    refusal: selection.refusal,
    select,
    readersOf,
    isNew,
    add(kind, place = placeAfter(outline, selected)) {
      const currency = currencyFor(outline, format.locale);
      const path = addField(outline, place, newField(kind, { t, currency, lookup: lookups[0]?.name }));
      setAdded([...added, path]);
      select(path, 'panel');
    },
    duplicate(field) {
      const path = duplicateField(outline, field, t('{label} (copy)', { label: field.label }));
      setAdded([...added, path]);
      select(path, 'panel');
    },
    addDecision: () => select([makeApproval(outline, t)], 'panel'),
    move: (field, place) => relocate(field, moveField(outline, field, place)),
    rename: (field, key) => relocate(field, renameField(outline, field, key), false),
    followLabel(field, label) {
      if (!isNew(field) || label.trim() === '') return;
      const key = keyFor(label, (each) => isKeyTaken(outline, each, field));
      const to = key === field.key ? undefined : renameField(outline, field, key);
      if (Array.isArray(to)) relocate(field, to);
    },
    remove(field) {
      const { fields, owner } = field.holder;
      const index = fields.indexOf(field);
      removeField(outline, field);
      setAdded(added.filter((path) => !startsWith(path, field.path)));
      select((fields[index + 1] ?? fields[index - 1] ?? owner)?.path, 'list');
    },
  };
}

/** The fields of a holder that can be put in order. The decision is always the form's buttons. */
export function movableIn({ fields }: FormField['holder']): FormField[] {
  return fields.filter(({ kind }) => kind !== 'decision');
}

function placeAfter({ root }: Outline, field: FormField | undefined): Place {
  if (field?.inner) return { holder: field.inner };
  if (!field || !isDeclared(field) || field.kind === 'decision') {
    // The reason for a decision stays next to its buttons.
    const last = movableIn(root).at(-1);
    const isReason = last?.key === 'reason' && root.fields.some(({ kind }) => kind === 'decision');
    return { holder: root, before: isReason ? last : undefined };
  }
  const { holder } = field;
  return { holder, before: holder.fields[holder.fields.indexOf(field) + 1] };
}

/** The place one step up or down among its neighbours, or else just outside its group. */
export function placeBeside(field: FormField, step: -1 | 1): Place | undefined {
  const { holder } = field;
  const fields = movableIn(holder);
  const index = fields.indexOf(field);
  if (index < 0 || !isDeclared(field)) return undefined;
  if (fields[index + step]) return { holder, before: fields[step < 0 ? index - 1 : index + 2] };
  if (!holder.owner) return undefined;
  const around = holder.owner.holder;
  return { holder: around, before: around.fields[around.fields.indexOf(holder.owner) + Number(step > 0)] };
}

/** That of the form's other amounts, or else a guess from the designer's region. */
function currencyFor({ fields }: Outline, locale: string): string {
  const used = fields
    .map(({ ui }) => optionOf(ui, 'currency').value)
    .find((code) => typeof code === 'string');
  return used ?? usualCurrency(locale);
}
