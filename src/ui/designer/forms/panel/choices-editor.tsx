import { ActionIcon, Input, TextInput } from '@mantine/core';
import { ArrowUp, Plus, X } from 'lucide-react';
import { type ClipboardEvent, type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from 'react';
import { foldText } from '../../../../core/text.ts';
import { SmallButton } from '../../../common/inputs/small-button.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { escapeText } from '../../pickers/syntax.ts';
import { useDesign } from '../design.ts';
import classes from '../form-designer.module.css';
import {
  addChoices,
  choicesOf,
  followLabel,
  moveChoice,
  removeChoice,
  setChoiceTitle,
} from '../model/choices.ts';
import type { FormField } from '../model/outline.ts';
import { hasValues } from '../model/texts.ts';

/** More would be slow to choose from, and belong in a look-up. */
const maxChoices = 200;

export function ChoicesEditor({ field }: { field: FormField }): ReactNode {
  const { t } = useI18n();
  const { outline, isNew } = useDesign();
  const choices = choicesOf(field);
  // Nothing outside the form can know these values yet, so they follow their labels.
  const [added, setAdded] = useState<unknown[]>([]);
  const list = useRef<HTMLDivElement>(null);
  const [focus, setFocus] = useState<{ index: number }>();
  useEffect(() => {
    const input = focus && list.current?.querySelectorAll('input')[focus.index];
    input?.focus();
    input?.select();
  }, [focus]);

  function add(index: number, labels = [t('Option {number}', { number: choices.length + 1 })]): void {
    const fitting = labels.slice(0, Math.max(maxChoices - choices.length, 0));
    setAdded([...added, ...addChoices(field, index, fitting)]);
    setFocus({ index: index + fitting.length - 1 });
  }

  function relabel(index: number, label: string): void {
    const { value, title } = choices[index] ?? {};
    setChoiceTitle(field, index, hasValues(title?.value) ? label : escapeText(label));
    if (!isNew(field) && !added.includes(value)) return;
    const next = followLabel(outline, field, index, label);
    setAdded(added.map((each) => (each === value ? next : each)));
  }

  function move(from: number, to: number): void {
    if (!choices[to]) return;
    moveChoice(field, from, to);
    setFocus({ index: to });
  }

  function onKeyDown(event: KeyboardEvent, index: number): void {
    if (event.key === 'Enter' && !event.nativeEvent.isComposing)
      choices[index + 1] ? setFocus({ index: index + 1 }) : add(index + 1);
    else if (event.altKey && event.key === 'ArrowUp') move(index, index - 1);
    else if (event.altKey && event.key === 'ArrowDown') move(index, index + 1);
    else return;
    event.preventDefault();
  }

  function onPaste(event: ClipboardEvent, index: number): void {
    const lines = event.clipboardData
      .getData('text')
      .split(/[\r\n]+/)
      .map((line) => line.trim());
    const [first, ...others] = [...new Set(lines)].filter(Boolean);
    if (!first || others.length === 0) return;
    event.preventDefault();
    setChoiceTitle(field, index, escapeText(first));
    if (isNew(field)) followLabel(outline, field, index, first, others);
    add(index + 1, others);
  }

  function problemOf(label: string, index: number): string | undefined {
    if (label.trim() === '') return t('Give this option a name');
    const isRepeated = choices.slice(0, index).some((other) => foldText(other.label) === foldText(label));
    return isRepeated ? t('Another option has this name') : undefined;
  }

  return (
    <Input.Wrapper label={t('Options')} labelElement="div">
      <div ref={list} className={classes.options}>
        {choices.map(({ label }, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: an option's value changes while its label is typed
          <div key={index}>
            <TextInput
              aria-label={t('Option {number}', { number: index + 1 })}
              autoComplete="off"
              value={label}
              error={problemOf(label, index)}
              onChange={({ currentTarget }) => relabel(index, currentTarget.value)}
              onKeyDown={(event) => onKeyDown(event, index)}
              onPaste={(event) => onPaste(event, index)}
            />
            <ActionIcon
              aria-label={t('Move {name} up', { name: label })}
              disabled={index === 0}
              onClick={() => move(index, index - 1)}
            >
              <ArrowUp size={15} />
            </ActionIcon>
            <ActionIcon
              aria-label={t('Remove {name}', { name: label })}
              disabled={choices.length === 1}
              onClick={() => {
                removeChoice(outline, field, index);
                setFocus({ index: Math.min(index, choices.length - 2) });
              }}
            >
              <X size={15} />
            </ActionIcon>
          </div>
        ))}
      </div>
      {choices.length < maxChoices ? (
        <SmallButton mt={6} leftSection={<Plus size={14} />} onClick={() => add(choices.length)}>
          {t('Add an option')}
        </SmallButton>
      ) : (
        <p className={classes.quiet}>
          {t('For more than {count} options, use a look-up.', { count: maxChoices })}
        </p>
      )}
    </Input.Wrapper>
  );
}
