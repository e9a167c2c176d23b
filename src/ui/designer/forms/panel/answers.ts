import { nameOfChoice } from '../../../../forms/decision.ts';
import { optionsOf } from '../../../../forms/field.ts';
import { attempt } from '../../../../forms/json.ts';
import type { Translator } from '../../../i18n/i18n.tsx';
import { choicesOf } from '../model/choices.ts';
import { type FormField, optionOf } from '../model/outline.ts';
import { plainText } from '../model/texts.ts';

export function isCheckbox({ kind, ui }: FormField): boolean {
  return kind === 'yesNo' && !['radio', 'select'].includes(String(optionOf(ui, 'widget').value));
}

/** The answers that a field offers, by name. None if it takes free input. */
export function answersOf(t: Translator, field: FormField): { value: unknown; label: string }[] {
  const { kind, described } = field;
  if (kind === 'choice' || kind === 'choices') return choicesOf(field);
  // A box that was never touched has no answer, so "no" is "is not ticked".
  if (isCheckbox(field)) return [{ value: true, label: t('Ticked') }];
  if (!described || described.isList) return [];
  const [yes, no] = kind === 'decision' ? [t('Approve'), t('Reject')] : [t('Yes'), t('No')];
  return [...new Set(attempt(() => optionsOf(described)))]
    .filter((value) => typeof value !== 'object')
    .map((value) => {
      const usual = typeof value === 'boolean' ? (value ? yes : no) : String(value);
      return { value, label: plainText(nameOfChoice(described, value)) || usual };
    });
}
