import { ActionIcon, Group, TextInput } from '@mantine/core';
import { Plus, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { getOwn } from '../../../../forms/json.ts';
import { Select } from '../../../common/inputs/select.tsx';
import { SmallButton } from '../../../common/inputs/small-button.ts';
import { type Translator, useI18n } from '../../../i18n/i18n.tsx';
import { useDesign } from '../design.ts';
import classes from '../form-designer.module.css';
import type { Condition, Test } from '../model/conditions.ts';
import { type FormField, fieldAt, fullLabelOf, isList } from '../model/outline.ts';
import { answersOf } from './answers.ts';
import { NumberSetting } from './inputs.tsx';

const maxTests = 10;

const isNumber = ({ schema }: FormField): boolean =>
  ['number', 'integer'].includes(String(getOwn(schema.value, 'type')));

/** The comparison that a field starts with. Undefined if its answer cannot be compared. */
export function firstTestOf(t: Translator, field: FormField): Test | undefined {
  const base = { field: field.path, isList: isList(field) };
  const [first] = answersOf(t, field);
  if (first) return { ...base, operator: 'value', value: first.value };
  if (isNumber(field) && field.kind !== 'lookup') return { ...base, operator: 'above', value: 0 };
  return field.kind === 'text' ? { ...base, operator: 'value', value: '' } : undefined;
}

interface Props {
  label: string;
  condition: Condition;
  /** The fields that it may compare. */
  candidates: FormField[];
  /** Whether these comparisons can stand together. */
  accepts?(tests: Test[]): boolean;
  onChange(condition: Condition): void;
}

/** Compares the answers of other fields with values. */
export function ConditionEditor({ label, condition, candidates, accepts, onChange }: Props): ReactNode {
  const { t } = useI18n();
  const { tests, join } = condition;
  const candidatesAt = (index: number): FormField[] =>
    candidates.filter((field) => accepts?.(tests.toSpliced(index, 1, firstTestOf(t, field) as Test)) ?? true);
  const [nearest] = candidatesAt(tests.length);
  const next = nearest && firstTestOf(t, nearest);
  return (
    <fieldset className={classes.condition} aria-label={label}>
      {tests.length > 1 && (
        <Select
          size="xs"
          aria-label={t('How many must hold')}
          options={{ and: t('All of these hold'), or: t('One of these holds') }}
          value={join}
          onChange={(chosen) => onChange({ tests, join: chosen })}
        />
      )}
      {tests.map((test, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: comparisons have no ids
        <div key={index} className={classes.test}>
          <TestEditor
            test={test}
            candidates={candidatesAt(index)}
            onChange={(changed) => onChange({ join, tests: tests.with(index, changed) })}
          />
          {tests.length > 1 && (
            <ActionIcon
              aria-label={t('Remove condition {number}', { number: index + 1 })}
              onClick={() => onChange({ join, tests: tests.toSpliced(index, 1) })}
            >
              <X size={15} />
            </ActionIcon>
          )}
        </div>
      ))}
      {next && tests.length < maxTests && (
        <Group>
          <SmallButton
            leftSection={<Plus size={14} />}
            onClick={() => onChange({ join, tests: [...tests, next] })}
          >
            {t('Add a condition')}
          </SmallButton>
        </Group>
      )}
    </fieldset>
  );
}

function TestEditor({
  test,
  candidates,
  onChange,
}: {
  test: Test;
  candidates: FormField[];
  onChange(test: Test): void;
}): ReactNode {
  const { t } = useI18n();
  const field = fieldAt(useDesign().outline, test.field);
  const fields = [...new Set([...candidates, ...(field ? [field] : [])])].map((each) => ({
    value: each.id,
    label: each.kind === 'decision' ? t('Decision') : fullLabelOf(each),
  }));
  const answers = field ? answersOf(t, field) : [];
  const isNumeric = answers.length === 0 && typeof test.value === 'number';
  const operators: Record<string, string> = {
    value: field && isList(field) ? t('includes') : t('is'),
    not: field && isList(field) ? t('does not include') : t('is not'),
    ...(isNumeric && { above: t('is more than'), below: t('is less than') }),
  };
  const common = { size: 'xs', 'aria-label': t('Value') };
  const chosen = answers.findIndex(({ value }) => value === test.value);
  const options = answers.map(({ label }, index) => ({ value: String(index), label }));
  return (
    <div>
      <Select
        size="xs"
        aria-label={t('Field')}
        options={field ? fields : [{ value: '', label: test.field.join(' › ') }, ...fields]}
        value={field?.id ?? ''}
        onChange={(id) => {
          const other = candidates.find((each) => each.id === id);
          onChange((other && firstTestOf(t, other)) ?? test);
        }}
      />
      <Select
        size="xs"
        aria-label={t('Comparison')}
        options={operators}
        value={test.operator}
        onChange={(operator) => onChange({ ...test, operator: operator as Test['operator'] })}
      />
      {answers.length > 0 && (
        <Select
          {...common}
          options={chosen < 0 ? [{ value: '-1', label: String(test.value) }, ...options] : options}
          value={String(chosen)}
          onChange={(index) => onChange({ ...test, value: answers[Number(index)]?.value ?? test.value })}
        />
      )}
      {isNumeric && (
        <NumberSetting
          {...common}
          value={test.value}
          onCommit={(value = 0) => onChange({ ...test, value })}
        />
      )}
      {answers.length === 0 && !isNumeric && (
        <TextInput
          {...common}
          value={String(test.value)}
          error={test.value === '' && t('Enter the text to compare with')}
          onChange={({ currentTarget }) => onChange({ ...test, value: currentTarget.value })}
        />
      )}
    </div>
  );
}
