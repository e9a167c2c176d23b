import { ActionIcon, Checkbox, Input } from '@mantine/core';
import { TextCursorInput } from 'lucide-react';
import { createContext, type ReactNode, use, useId, useState } from 'react';
import type { ValueChoice } from '../../../documents/values.ts';
import { ActionMenu } from '../../common/inputs/action-menu.tsx';
import { OptionalSelect, Select } from '../../common/inputs/select.tsx';
import { Muted } from '../../common/layout/panel.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { Issues } from '../issues.tsx';
import type { Source } from '../source.ts';
import {
  type Condition,
  changeRule,
  isComparison,
  isComplete,
  operatorsOf,
  type Rule,
  takesList,
  takesValue,
  writeCondition,
} from './condition.ts';
import { CustomText, CustomValue } from './custom-value.tsx';
import { operatorNames } from './describe-condition.ts';
import { FieldSelect } from './field-select.tsx';
import { type Field, fieldsOf } from './fields.ts';
import { LiteralInput, LiteralsInput } from './literal-input.tsx';
import classes from './pickers.module.css';
import { readCondition } from './read-condition.ts';
import { AddButton, RemoveButton } from './row-buttons.tsx';

/** True where nothing says whether a field can be missing, so that each row asks what to do then. */
export const UncertainFieldsContext = createContext(false);

interface Props {
  source: Source;
  values: readonly ValueChoice[];
  label?: string;
  /** Says what it means to have no condition. */
  emptyText?: string;
}

/** Edits an expression that gives true or false, as rows of a field, an operator and a value. */
export function ConditionBuilder({ source, values, label, emptyText }: Props): ReactNode {
  const { t } = useI18n();
  const labelId = useId();
  const [added, setAdded] = useState<number>();
  const fields = fieldsOf(t, values).filter(({ path }) => path.length > 1);
  const condition = readCondition(source.value, fields);
  const name = label ?? t('Condition');
  if (!condition) return <CustomValue source={source} label={name} />;
  const { match, rows } = condition;
  const write = (change: Partial<Condition>): void => source.set(writeCondition({ ...condition, ...change }));
  return (
    <fieldset className={classes.rows} aria-labelledby={labelId} data-rows>
      <div className={classes.heading}>
        <Input.Label id={labelId} labelElement="div">
          {name}
        </Input.Label>
        {rows.length > 1 && (
          <Select
            size="xs"
            aria-label={t('How the conditions combine')}
            options={{ all: t('All of these'), any: t('Any of these') }}
            value={match}
            onChange={(chosen) => write({ match: chosen })}
          />
        )}
      </div>
      {rows.length === 0 && emptyText && <Muted>{emptyText}</Muted>}
      {rows.map(({ rule, text = '' }, index) => (
        <fieldset
          // biome-ignore lint/suspicious/noArrayIndexKey: a row has nothing but its place.
          key={index}
          className={classes.row}
          aria-label={t('Condition {number}', { number: index + 1 })}
        >
          {rule ? (
            <RuleRow
              {...{ rule, fields }}
              isNew={index === added}
              onChange={(next) => write({ rows: rows.with(index, { rule: next }) })}
            />
          ) : (
            <CustomText source={source} text={text} />
          )}
          <RemoveButton
            label={t('Remove the condition')}
            onClick={() => write({ rows: rows.toSpliced(index, 1) })}
          />
        </fieldset>
      ))}
      {rows.some(({ rule }) => rule && !isComplete(rule)) ? (
        <Muted size="xs">
          {fields.length > 0
            ? t('Finish each condition or remove it, before you publish.')
            : t('There is no field to test yet. Add one to the request first.')}
        </Muted>
      ) : (
        <Issues source={source} />
      )}
      <AddButton
        label={t('Add a condition')}
        onClick={() => {
          setAdded(rows.length);
          write({ rows: [...rows, { rule: { operator: '==' } }] });
        }}
      />
    </fieldset>
  );
}

interface RuleRowProps {
  rule: Rule;
  fields: Field[];
  isNew: boolean;
  onChange(rule: Rule): void;
}

function RuleRow({ rule, fields, isNew, onChange }: RuleRowProps): ReactNode {
  const { t } = useI18n();
  const { field, operator, whenEmpty } = rule;
  const change = (part: Partial<Rule>): void => onChange(changeRule(rule, part));
  // A stage stalls on an empty field that a condition written by hand does not allow for.
  const isExposed = field?.isOptional && field.path[0] === 'contextData' && whenEmpty === undefined;
  const asksIfMissing =
    (use(UncertainFieldsContext) || isExposed) && isComplete(rule) && takesValue(operator);
  const names = operatorNames(t, field?.kind ?? 'other');
  return (
    <div className={classes.rule}>
      <FieldSelect
        aria-label={t('Field')}
        autoFocus={isNew && !field}
        fields={fields}
        value={field}
        onChange={(next) => change({ field: next })}
      />
      {field && (
        <Select
          aria-label={t('Test')}
          options={operatorsOf(field).map((value) => ({ value, label: names[value] }))}
          value={operator}
          onChange={(next) => change({ operator: next })}
        />
      )}
      {field && takesValue(operator) && (
        <Operand key={field.expression} {...{ rule, field, fields, change }} />
      )}
      {asksIfMissing && (
        <OptionalSelect<string>
          className={classes.wide}
          size="xs"
          aria-label={t('If the request has no such value')}
          emptyLabel={t('Without this value, a request waits for an administrator')}
          options={{
            true: t('Without this value, the condition is met'),
            false: t('Without this value, the condition is not met'),
          }}
          value={whenEmpty?.toString()}
          onChange={(chosen) => change({ whenEmpty: chosen === undefined ? undefined : chosen === 'true' })}
        />
      )}
      {!asksIfMissing && whenEmpty !== undefined && (
        <Checkbox
          className={classes.wide}
          size="xs"
          label={t('Also if it is left empty')}
          checked={whenEmpty}
          onChange={(event) => change({ whenEmpty: event.currentTarget.checked })}
        />
      )}
    </div>
  );
}

interface OperandProps {
  rule: Rule;
  field: Field;
  fields: Field[];
  change(part: Partial<Rule>): void;
}

function Operand({ rule: { operator, value, other }, field, fields, change }: OperandProps): ReactNode {
  const { t } = useI18n();
  const input = { 'aria-label': t('Value'), type: field.item ?? field };
  const values = [value ?? []].flat();
  if (takesList(operator))
    return <LiteralsInput {...input} value={values} onChange={(next) => change({ value: next })} />;
  const sortOf = ({ kind, options }: Field): string => `${kind} ${typeof options?.[0]?.value}`;
  const peers = fields.filter(
    (each) => sortOf(each) === sortOf(field) && each.expression !== field.expression,
  );
  if (other)
    return (
      <FieldSelect
        aria-label={t('Other field')}
        emptyLabel={t('A fixed value')}
        fields={peers}
        value={other}
        onChange={(next) => change({ other: next })}
      />
    );
  return (
    <div className={classes.withButton}>
      <LiteralInput {...input} value={values[0]} onChange={(next) => change({ value: next })} />
      {isComparison(operator) && peers.length > 0 && (
        <ActionMenu
          actions={peers.map((peer) => ({ label: peer.label, run: () => change({ other: peer }) }))}
        >
          <ActionIcon aria-label={t('Compare with another field')} title={t('Compare with another field')}>
            <TextCursorInput size={16} />
          </ActionIcon>
        </ActionMenu>
      )}
    </div>
  );
}
