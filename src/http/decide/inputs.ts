import { losesDigits } from '../../core/json.ts';
import { decisionOf, nameOfChoice } from '../../forms/decision.ts';
import { defaultIn, type Field, optionsOf, rootFieldOf, typesOf, uiOption } from '../../forms/field.ts';
import { isFile } from '../../forms/files.ts';
import type { Form } from '../../forms/form.ts';
import { getOwn, listOf } from '../../forms/json.ts';
import { hasHiddenWidget, isLocked } from '../../forms/locks.ts';
import type { Translate } from '../../notifications/senders/render.ts';
import { titleOf } from './values.ts';

// The part of a form that plain HTML can ask for, with no script: the decision, and top-level fields of one value.

export interface Input {
  name: string;
  /** Its name in the POST, which no field's own name can clash with. */
  key: string;
  label: string;
  help: string | undefined;
  kind: 'text' | 'textarea' | 'date' | 'number' | 'choice';
  /** A choice is posted as its position, so that its type survives. */
  choices: { value: unknown; label: string; isApproving: boolean }[];
  isRequired: boolean;
  initial: string;
}

export interface PlainForm {
  inputs: Input[];
  /** Each of its choices is a button. */
  decision: Input | undefined;
  /** What the form shows and does not ask. */
  fixed: { field: Field; value: unknown }[];
  /** Whether the page leaves out any field, and whether one of those is required. */
  omits: 'nothing' | 'optional' | 'required';
}

export function plainFormOf(form: Form, translate: Translate): PlainForm {
  const root = rootFieldOf(form);
  const decides = decisionOf(form);
  const plain: PlainForm = { inputs: [], decision: undefined, fixed: [], omits: 'nothing' };
  for (const [index, name] of inOrder(root).entries()) {
    const field = root.child(name);
    const preset = getOwn(form.defaultValues, name) ?? defaultIn(field.parts);
    if (isLocked(root, root.parts) || isLocked(field, field.parts)) {
      const value = uiOption(field.ui, 'text') ?? uiOption(field.ui, 'href') ?? preset;
      if (!hasHiddenWidget(field) && value !== undefined && value !== '') plain.fixed.push({ field, value });
      continue;
    }
    const isRequired = listOf(form.jsonSchema.required).includes(name) && !field.ui['ui:displayIf'];
    const isDecision = name === decides?.field;
    const disabled = listOf(uiOption(field.ui, 'enumDisabled'));
    const choices = [...new Set(optionsOf(field))]
      .filter((value) => value !== null && !disabled.includes(value))
      .map((value) => {
        const isApproving = isDecision && value === decides.approve;
        const words =
          isDecision && decides.approve !== undefined
            ? isApproving
              ? 'linkApprove'
              : 'linkReject'
            : undefined;
        const plainLabel =
          typeof value === 'boolean' ? translate(words ?? (value ? 'linkYes' : 'linkNo')) : String(value);
        return { value, label: nameOfChoice(field, value) ?? plainLabel, isApproving };
      });
    const kind = choices.length > 0 ? 'choice' : kindOf(field);
    if (!kind) {
      if (plain.omits !== 'required') plain.omits = isRequired ? 'required' : 'optional';
      continue;
    }
    const position = choices.findIndex(({ value }) => value === preset);
    const initial = kind === 'choice' ? (position < 0 ? '' : position) : (preset ?? '');
    const help =
      uiOption(field.ui, 'description') ?? field.parts.find((part) => part.description)?.description;
    const input = {
      name,
      key: `field${index}`,
      label: titleOf(field, name),
      kind,
      choices,
      isRequired,
    } as const;
    const described = { ...input, help: help ? String(help) : undefined, initial: String(initial) };
    if (isDecision) plain.decision = described;
    else plain.inputs.push(described);
  }
  return plain;
}

function inOrder(root: Field): string[] {
  const order = listOf(root.ui['ui:order']);
  const rank = (name: string): number => order.indexOf(order.includes(name) ? name : '*');
  return [...root.names].sort((one, other) => rank(one) - rank(other));
}

function kindOf(field: Field): Input['kind'] | undefined {
  const [type, ...others] = typesOf(field).filter((each) => each !== 'null');
  const widget = uiOption(field.ui, 'widget');
  const format = field.parts.find((part) => part.format)?.format;
  const needsScript =
    field.ui['ui:lookup'] ||
    isFile(field) ||
    widget === 'person' ||
    format === 'date-time' ||
    format === 'time';
  if (others.length > 0 || needsScript) return undefined;
  if (type === 'number' || type === 'integer') return 'number';
  if (type !== 'string') return undefined;
  if (format === 'date') return 'date';
  return widget === 'textarea' ? 'textarea' : 'text';
}

/** What cannot be converted stays text, which the form's own validation then names. */
export function answerFrom(
  { inputs, decision }: PlainForm,
  posted: URLSearchParams,
): Record<string, unknown> {
  const entries = [...inputs, ...(decision ? [decision] : [])].flatMap(({ name, key, kind, choices }) => {
    const text = (posted.get(key) ?? '').replaceAll('\r\n', '\n').trim();
    if (text === '') return [];
    if (kind === 'choice') return [[name, choices.find((_, index) => String(index) === text)?.value ?? null]];
    const isNumber = kind === 'number' && /^-?(\d+|\d*\.\d+)$/.test(text) && !losesDigits(text);
    return [[name, isNumber ? Number(text) : text]];
  });
  return Object.fromEntries(entries);
}
