import type { ReactNode } from 'react';
import { onwardField } from '../../../../documents/step-links.ts';
import { listOf } from '../../../../forms/json.ts';
import type { DataPath } from '../../../../yaml/problems.ts';
import { Select } from '../../../common/inputs/select.tsx';
import { type Translator, useI18n } from '../../../i18n/i18n.tsx';
import { stepLabel } from '../../diagram/step-kinds.ts';
import { Issues } from '../../issues.tsx';
import type { Source } from '../../source.ts';
import { setJump } from '../edits/structure.ts';
import { useProcess } from '../process-context.ts';
import { Field } from './parts.tsx';

interface Props {
  step: Source;
  field: DataPath;
  label: string;
  /** What happens without the jump, if it can be left out. */
  emptyLabel?: string;
}

/** Chooses where a step goes, from the steps of its list. */
export function JumpField({ step, field, label, emptyLabel }: Props): ReactNode {
  const { t } = useI18n();
  const { root, apply } = useProcess();
  const list = listOf(root.at(...step.path.slice(0, -1)).value);
  const own = Number(step.path.at(-1));
  const jump = step.at(...field);
  const isOnward = field[0] === onwardField(Object(step.value));
  const target = list.findIndex((each) => Object(each).id === jump.value);
  const byDefault = !isOnward ? 'none' : own + 1 < list.length ? String(own + 1) : 'ending';
  const value = jump.value === undefined ? byDefault : target < 0 ? 'unknown' : String(target);
  const options = [
    ...(value === 'unknown' ? [{ value, label: t('A step that is not there') }] : []),
    ...(emptyLabel || value === 'none' ? [{ value: 'none', label: emptyLabel ?? t('Choose a step') }] : []),
    ...distinctLabels(t, list).map((name, index) => ({ value: String(index), label: name })),
    { value: 'ending', label: t('End here') },
  ].filter((option) => option.value !== String(own) || !isOnward || option.value === value);
  return (
    <Field of={jump}>
      <Select
        label={label}
        options={options}
        value={value}
        onChange={(chosen) => {
          const choice = chosen === 'none' || chosen === 'ending' ? chosen : Number(chosen);
          apply(setJump(t, root.value, step.path, field, choice));
        }}
      />
      <Issues source={jump} />
    </Field>
  );
}

/** The names of a list's steps. Those that are alike get a number. */
export function distinctLabels(t: Translator, list: readonly unknown[]): string[] {
  const counts = new Map<string, number>();
  return list.map((step) => {
    const name = stepLabel(Object(step), t);
    const number = (counts.get(name) ?? 0) + 1;
    counts.set(name, number);
    return number === 1 ? name : t('{name} ({number})', { name, number });
  });
}
