import { type ComponentType, createContext, use } from 'react';
import type { ValueChoice } from '../../../documents/values.ts';
import type { DataPath } from '../../../yaml/problems.ts';
import type { Source } from '../source.ts';
import type { Change } from './edits/routes.ts';

export interface Process {
  /** The whole document. */
  root: Source;
  /** Its value, which may be a key behind while someone types. For what is only shown. */
  settled: unknown;
  /** Makes a change of shape, and selects the step that it names. The focus stays, unless it is sent somewhere. */
  apply(change: Change, focus?: 'diagram' | 'label'): void;
  /** The place of the problem that was just chosen, until something else is selected. */
  revealed: DataPath | undefined;
}

export const ProcessContext = createContext<Process | undefined>(undefined);

export function useProcess(): Process {
  return use(ProcessContext) as Process;
}

/** What the fields of each kind of step get. */
export interface StepProps {
  step: Source;
  /** What the step can read. */
  values: ValueChoice[];
  /** What its `contextData` holds, for its stages and its form. */
  context: ValueChoice[];
}

/** The panel's parts for one kind of step. */
export interface StepEditor {
  Main: ComponentType<StepProps>;
  /** Its ways out, other than the default one. */
  Ways?: ComponentType<StepProps>;
  /** What is rarely used. */
  Rest?: ComponentType<StepProps>;
  /** The step's keys that `Main` and `Ways` edit, and those that `Rest` does. */
  keys?: string[];
  folded?: string[];
}
