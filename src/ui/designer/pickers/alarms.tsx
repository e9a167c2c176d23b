import { Input } from '@mantine/core';
import { type ReactNode, useId } from 'react';
import { Issues } from '../issues.tsx';
import type { Source } from '../source.ts';
import classes from './pickers.module.css';
import { AddButton, RemoveButton } from './row-buttons.tsx';

const maxAlarms = 20;

interface Props extends Record<'label' | 'addLabel' | 'removeLabel', string> {
  /** One alarm, or a list of them. */
  source: Source;
  fresh: unknown;
  children(alarm: Source): ReactNode;
}

/** A task's reminders or its escalations. */
export function Alarms({ source, label, addLabel, removeLabel, fresh, children }: Props): ReactNode {
  const labelId = useId();
  const { value } = source;
  const isList = Array.isArray(value);
  const alarms = isList ? value.map((_, index) => source.at(index)) : value === undefined ? [] : [source];
  return (
    <fieldset className={classes.rows} aria-labelledby={labelId} data-rows>
      <Input.Label id={labelId} labelElement="div">
        {label}
      </Input.Label>
      {alarms.map((alarm) => (
        <div key={String(alarm.path)} className={classes.row} data-boxed>
          {children(alarm)}
          <RemoveButton
            label={removeLabel}
            onClick={() => (alarms.length > 1 ? alarm : source).set(undefined)}
          />
        </div>
      ))}
      {isList && <Issues source={source} exact />}
      {alarms.length < maxAlarms && (
        <AddButton
          label={addLabel}
          onClick={() =>
            isList || value === undefined ? source.insert(alarms.length, fresh) : source.set([value, fresh])
          }
        />
      )}
    </fieldset>
  );
}
