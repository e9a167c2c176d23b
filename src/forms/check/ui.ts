import { type Field, uiOption } from '../field.ts';
import type { Path } from '../form.ts';
import { entriesOf, isObject, type JsonObject } from '../json.ts';
import type { Report } from './report.ts';
import { guardedKeyLike } from './spelling.ts';
import { uiRules } from './ui-rules.ts';

/** A key that protects something must be spelt right and stand on a field. Other keys are RJSF's business. */
export function checkUi(root: Field, abilities: { canEncrypt: boolean }, report: Report): void {
  function checkKey(key: string, value: unknown, field: Field | undefined, path: Path, prefix: string): void {
    const meant = guardedKeyLike(key);
    if (!meant || value === undefined) return;
    const mayBeOption = meant === 'readonly' || meant === 'disabled';
    if (key !== prefix + meant || !(prefix || mayBeOption))
      report(path, `is not known. Write "ui:${meant}" on the field`);
    else if (!field) report(path, 'is not on a field of the jsonSchema, so it would have no effect');
    else uiRules[meant]?.(value, field, path, report);
    if (meant === 'sensitive' && value === true && !abilities.canEncrypt) {
      report(path, 'marks a field sensitive, but no encryption key is configured');
    }
  }

  function visit(ui: unknown, field: Field | undefined, path: Path): void {
    for (const [key, value] of entriesOf(ui)) {
      const at = [...path, key];
      const isField = field?.names.has(key) && !key.startsWith('ui:');
      if (key === 'ui:options' || key === 'ui:globalOptions') {
        for (const [name, option] of entriesOf(value)) checkKey(name, option, field, [...at, name], '');
      } else if (key === 'ui:definitions') {
        for (const [reference, shared] of entriesOf(value)) visit(shared, undefined, [...at, reference]);
      } else if (key.startsWith('ui:') || (!isField && guardedKeyLike(key))) {
        checkKey(key, value, field, at, 'ui:');
        if (key.startsWith('ui:') && !guardedKeyLike(key)) checkBuried(value, at);
      } else if (Array.isArray(value)) {
        for (const [index, part] of value.entries()) visit(part, field?.under(key, index), [...at, index]);
      } else visit(value, field?.under(key), at);
    }
    if (field && isObject(ui)) checkFileOptions(ui, path, report);
  }

  /** Such as in the cells of `ui:layoutGrid`, where only the browser would see it. */
  function checkBuried(value: unknown, path: Path): void {
    for (const [key, part] of Array.isArray(value) ? value.entries() : entriesOf(value)) {
      if (String(key).startsWith('ui:')) checkKey(String(key), part, undefined, [...path, key], 'ui:');
      checkBuried(part, [...path, key]);
    }
  }

  visit(root.ui, root, []);
}

function checkFileOptions(ui: JsonObject, path: Path, report: Report): void {
  const [accept, maxBytes] = [uiOption(ui, 'accept'), uiOption(ui, 'maxBytes')];
  if (accept !== undefined && ![accept].flat().every((rule) => typeof rule === 'string')) {
    report([...path, 'ui:options', 'accept'], 'must be text or a list of it, such as ".pdf,image/*"');
  }
  if (maxBytes !== undefined && !(Number.isSafeInteger(maxBytes) && (maxBytes as number) > 0)) {
    report([...path, 'ui:options', 'maxBytes'], 'must be a positive whole number');
  }
}
