import { Field, uiOption } from './field.ts';
import { isIndex } from './field-tree.ts';
import { isAccepted } from './file-types.ts';
import type { Form, Path } from './form.ts';
import { isLocked } from './locks.ts';
import type { AnswerIssue } from './schema/evaluator.ts';
import { attachmentIdOf } from './schema/formats.ts';
import { StepBudget } from './schema/step-budget.ts';
import { noBranches, partsOf, referenceIndexOf, schemasFor } from './schema/traversal.ts';

export interface FileRules {
  /** As in HTML: `.pdf`, `image/*` or `text/csv`, in lower case. */
  accept?: string[];
  maxBytes?: number;
}

/** The references in an answer's file fields. The same text in any other field is only text. */
export function attachmentsIn(shown: Form, data: unknown): { path: Path; attachmentId: string }[] {
  const files = filesIn(shown, data, new StepBudget(), (text) => attachmentIdOf(text) !== undefined);
  return files.map(({ path, text }) => ({ path, attachmentId: attachmentIdOf(text) as string }));
}

/** Undefined unless the path names a file field that can be changed, a list of files, or an item of one. */
export function fileFieldAt(shown: Form, path: Path): FileRules | undefined {
  const budget = new StepBudget();
  const { references } = referenceIndexOf(shown.jsonSchema);
  let field = Field.of(shown, budget);
  // A lock that depends on other answers is applied when they are known.
  let certain = partsOf([shown.jsonSchema], references, noBranches, budget);
  const isWritable = (): boolean => !isLocked(field, certain);
  const enter = (key: string | number): boolean => {
    field = field.child(key);
    const schemas = certain.flatMap((part) => schemasFor(part, key, budget));
    certain = partsOf(schemas.length > 0 ? schemas : field.parts.slice(0, 1), references, noBranches, budget);
    return field.parts.length > 0 && isWritable();
  };
  const reached =
    isWritable() && path.every((key) => enter(field.isList && isIndex(key) ? Number(key) : key));
  return reached && (!field.isList || enter(0)) && isFile(field) ? rulesOf(field) : undefined;
}

/** A file that comes inside the answer, as a data URL, must follow the same rules as an attached one. */
export function* inlineFileIssues(shown: Form, data: unknown, budget: StepBudget): Iterable<AnswerIssue> {
  for (const { path, text, field } of filesIn(shown, data, budget, isDataUrl)) {
    const { accept, maxBytes = Number.POSITIVE_INFINITY } = rulesOf(field);
    const comma = text.indexOf(',');
    const [type = '', ...parameters] = text.slice('data:'.length, comma).toLowerCase().split(';');
    const name = parameters.find((parameter) => parameter.startsWith('name=')) ?? '';
    budget.spend(accept?.length ?? 0);
    if (accept && !isAccepted({ name, type }, accept))
      yield { path, message: `must be a file of type ${accept.join(', ')}` };
    const length = text.length - comma - 1 - (text.endsWith('==') ? 2 : Number(text.endsWith('=')));
    const bytes = parameters.includes('base64') ? Math.floor(length * 0.75) : length;
    if (bytes <= 0 && !isFixed(field)) yield { path, message: 'must not be an empty file' };
    if (bytes > maxBytes) yield { path, message: `must be a file of at most ${maxBytes} bytes` };
  }
}

/** The data URLs that a person may have put into an answer's file fields. */
export function inlineFilesIn(shown: Form, data: unknown, budget: StepBudget): FoundFile[] {
  return filesIn(shown, data, budget, isDataUrl).filter(({ field }) => !isFixed(field));
}

function isFixed(field: Field | undefined): boolean {
  if (field === undefined) return false;
  return isLocked(field) || field.parts.every((part) => part.readOnly === true) || isFixed(field.parent);
}

const isDataUrl = (text: string): boolean => text.startsWith('data:');

interface FoundFile {
  path: Path;
  text: string;
  field: Field;
}

function filesIn(
  shown: Form,
  data: unknown,
  budget: StepBudget,
  isWanted: (text: string) => boolean,
): FoundFile[] {
  const found: FoundFile[] = [];
  const path: Path = [];
  let root: Field | undefined;
  const visit = (value: unknown): void => {
    if (typeof value === 'string' && isWanted(value)) {
      root ??= Field.of(shown, budget);
      const field = path.reduce((holder, key) => holder.child(key), root);
      budget.spend(path.length + field.parts.length);
      if (isFile(field)) found.push({ path: [...path], text: value, field });
    }
    if (typeof value !== 'object' || value === null) return;
    for (const [key, part] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      path.push(key);
      visit(part);
      path.pop();
    }
  };
  visit(data);
  return found;
}

export function isFile({ parts }: Field): boolean {
  return parts.some(({ format }) => format === 'attachment' || format === 'data-url');
}

function rulesOf({ ui, parent, path }: Field): FileRules {
  const list = typeof path.at(-1) === 'number' ? parent : undefined;
  const option = (name: string): unknown => uiOption(ui, name) ?? (list && uiOption(list.ui, name));
  const accept = String(option('accept') ?? '')
    .toLowerCase()
    .split(',')
    .map((rule) => rule.trim())
    .filter(Boolean);
  const maxBytes = option('maxBytes') as number | undefined;
  return { ...(accept.length > 0 && { accept }), ...(maxBytes !== undefined && { maxBytes }) };
}
