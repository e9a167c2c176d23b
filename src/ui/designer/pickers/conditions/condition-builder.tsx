import { Checkbox, Input } from '@mantine/core';
import { ChevronDown } from 'lucide-react';
import { createContext, type ReactNode, use, useId, useState } from 'react';
import type { ValueChoice } from '../../../../documents/values.ts';
import { ActionMenu } from '../../../common/inputs/action-menu.tsx';
import { OptionalSelect, Select } from '../../../common/inputs/select.tsx';
import { SmallButton } from '../../../common/inputs/small-button.ts';
import { Muted } from '../../../common/layout/panel.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useCatalog } from '../../catalog.ts';
import { Issues } from '../../issues.tsx';
import type { Source } from '../../source.ts';
import { CustomText, CustomValue } from '../custom-value.tsx';
import { FieldSelect } from '../field-select.tsx';
import type { Field } from '../fields.ts';
import { LiteralInput, LiteralsInput } from '../literal-input.tsx';
import classes from '../pickers.module.css';
import { AddButton, RemoveButton } from '../row-buttons.tsx';
import {
  type Condition,
  changeRule,
  isComparison,
  isComplete,
  operatorsOf,
  type Row,
  type Rule,
  rulesOf,
  takesList,
  takesValue,
  writeCondition,
} from './condition.ts';
import { conditionFieldsOf, requesterRoles } from './condition-fields.ts';
import { operatorNames } from './describe-condition.ts';
import { readCondition } from './read-condition.ts';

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
  const { roles, has } = useCatalog();
  const options = roles.map(({ id, label }) => ({ value: id, label }));
  const readsRequester = has.directory && isOfStage(source);
  const fields = conditionFieldsOf(t, values).flatMap((field): Field[] => {
    if (field.expression !== requesterRoles) return field.path.length > 1 ? [field] : [];
    if (!readsRequester) return [];
    return [options.length > 0 ? { ...field, item: { kind: 'choice', options } } : field];
  });
  const condition = readCondition(source.value, fields);
  const name = label ?? t('Condition');
  if (!condition) return <CustomValue source={source} label={name} />;
  return (
    <Rows {...{ source, condition, fields, name }} onChange={(next) => source.set(writeCondition(next))}>
      {condition.rows.length === 0 && emptyText && <Muted>{emptyText}</Muted>}
      {rulesOf(condition).every(isComplete) ? (
        <Issues source={source} />
      ) : (
        <Muted size="xs">
          {fields.length > 0
            ? t('Finish each condition or remove it, before you publish.')
            : t('There is no field to test yet. Add one to the request first.')}
        </Muted>
      )}
    </Rows>
  );
}

function isOfStage({ path }: Source): boolean {
  return path.at(-3) === 'stages';
}

interface RowsProps {
  source: Source;
  condition: Condition;
  fields: Field[];
  name: string;
  isGroup?: boolean;
  /** Of a group that was just added. */
  isNew?: boolean;
  children?: ReactNode;
  onChange(condition: Condition): void;
}

const emptyRow: Row = { rule: { operator: '==' } };

function Rows({ source, condition, fields, name, isGroup, isNew, children, onChange }: RowsProps): ReactNode {
  const { t } = useI18n();
  const labelId = useId();
  const [added, setAdded] = useState(isNew ? 0 : undefined);
  const { match, rows } = condition;
  const write = (change: Partial<Condition>): void => onChange({ ...condition, ...change });
  function add(row: Row): void {
    setAdded(rows.length);
    // A group after a single row is most often another way for the condition to hold.
    write({ rows: [...rows, row], match: row.group && rows.length === 1 ? 'any' : match });
  }
  const groupMatch = match === 'any' || rows.length === 1 ? 'all' : 'any';
  return (
    <fieldset
      className={isGroup ? `${classes.rows} ${classes.nested}` : classes.rows}
      aria-labelledby={labelId}
      data-rows={isGroup ? undefined : true}
    >
      <div className={classes.heading}>
        <Input.Label id={labelId} labelElement="div">
          {name}
        </Input.Label>
        {rows.length > 1 && (
          <Select
            size="xs"
            aria-label={isGroup ? t('How the group combines') : t('How the conditions combine')}
            options={{ all: t('All of these'), any: t('Any of these') }}
            value={match}
            onChange={(chosen) => write({ match: chosen })}
          />
        )}
      </div>
      {rows.map(({ rule, group, text = '' }, index) =>
        group ? (
          <Rows
            // biome-ignore lint/suspicious/noArrayIndexKey: a group has nothing but its place.
            key={index}
            {...{ source, fields }}
            isGroup
            isNew={index === added}
            name={t('Group')}
            condition={group}
            onChange={(next) => write({ rows: rows.with(index, { group: next }) })}
          />
        ) : (
          <fieldset
            // biome-ignore lint/suspicious/noArrayIndexKey: a row has nothing but its place.
            key={index}
            className={classes.row}
            aria-label={t('Condition {number}', { number: index + 1 })}
          >
            {rule ? (
              <RuleRow
                {...{ rule, fields }}
                isCautious={isOfStage(source)}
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
        ),
      )}
      {children}
      <AddButton
        label={isGroup ? t('Add to the group') : t('Add a condition')}
        onClick={() => add(emptyRow)}
      />
      {!isGroup && rows.length > 0 && (
        <AddButton
          label={t('Add a group of conditions')}
          onClick={() => add({ group: { match: groupMatch, rows: [emptyRow, emptyRow] } })}
        />
      )}
    </fieldset>
  );
}

interface RuleRowProps {
  rule: Rule;
  fields: Field[];
  isNew: boolean;
  /** Whether an empty field meets the rule until the person says otherwise, so that no stage is skipped by default. */
  isCautious: boolean;
  onChange(rule: Rule): void;
}

function RuleRow({ rule, fields, isNew, isCautious, onChange }: RuleRowProps): ReactNode {
  const { t } = useI18n();
  const { field, operator, whenEmpty } = rule;
  function change(part: Partial<Rule>): void {
    const next = changeRule(rule, part);
    const isChosen = 'whenEmpty' in part || (whenEmpty === false && !part.field);
    // A box that is not ticked is a no.
    const couldSkip = next.whenEmpty === false && next.field?.kind !== 'boolean';
    onChange(isCautious && couldSkip && !isChosen ? { ...next, whenEmpty: true } : next);
  }
  // A stage stalls on an empty field that a condition written by hand does not allow for.
  const isExposed = field?.isOptional && field.path[0] === 'contextData' && whenEmpty === undefined;
  const asksIfMissing =
    (use(UncertainFieldsContext) || isExposed) && isComplete(rule) && takesValue(operator);
  const names = operatorNames(t, field);
  return (
    <div className={classes.rule}>
      <FieldSelect
        aria-label={t('Field')}
        className={field?.formula ? classes.wide : undefined}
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
      {field?.hint && (
        <Muted size="xs" className={classes.wide}>
          {field.hint}
        </Muted>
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
          <SmallButton variant="subtle" size="compact-xs" rightSection={<ChevronDown size={14} />}>
            {t('Compare with another field')}
          </SmallButton>
        </ActionMenu>
      )}
    </div>
  );
}
