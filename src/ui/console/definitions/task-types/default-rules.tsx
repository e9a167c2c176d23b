import type { ReactNode } from 'react';
import { ApiError } from '../../../../client/api-error.ts';
import type { TaskDefinition } from '../../../../client/resources/definitions.ts';
import { entriesOf, getOwn } from '../../../../forms/json.ts';
import { editableText } from '../../../../yaml/edit.ts';
import type { Edit } from '../../../../yaml/edit-data.ts';
import { parsePath } from '../../../../yaml/problems.ts';
import { HasTextContext } from '../../../designer/pickers/custom-value.tsx';
import { unfinishedValue } from '../../../designer/pickers/syntax.ts';
import { TaskRules } from '../../../designer/pickers/task-rules.tsx';
import { createSource } from '../../../designer/source.ts';
import { translateProblem } from '../../../designer/translate-problem.ts';
import { useI18n } from '../../../i18n/i18n.tsx';

export type Rules = NonNullable<TaskDefinition['defaultRules']>;

interface Props {
  value: Rules;
  isDeciding: boolean;
  /** Of the last attempt to save. */
  error: unknown;
  onChange(rules: Rules): void;
}

/** Edits the rules that a type's tasks get, unless a workflow gives its own. */
export function DefaultRules({ value, isDeciding, error, onChange }: Props): ReactNode {
  const { t } = useI18n();
  const issues = (error instanceof ApiError ? error.issues : []).flatMap(({ path, message }) => {
    const [field, ...rest] = parsePath(path);
    const plain = message.includes(unfinishedValue) ? t('Enter a number') : translateProblem(t, message);
    return field === 'defaultRules' ? { path: rest, message: plain, isWarning: false } : [];
  });
  let edited = value;
  function edit(change: Edit): void {
    edited = editableText(JSON.stringify(edited))?.edit(change).data as Rules;
    onChange(edited);
  }
  return (
    <HasTextContext value={false}>
      <TaskRules
        source={createSource(value, issues, { edit, showInText() {} })}
        use="type"
        isDeciding={isDeciding}
      />
    </HasTextContext>
  );
}

/** A rule that is left out comes from the system's definition, so one that was taken away is set to its default. */
export function withoutInherited(rules: Rules, before: Rules): Rules {
  const defaults = {
    quorum: 1,
    veto: true,
    delegable: true,
    showToRequester: false,
    watchers: [],
    remindAfter: [],
    escalate: [],
  };
  const cleared = entriesOf(defaults).filter(([name]) => getOwn(before, name) !== undefined);
  return { ...Object.fromEntries(cleared), ...rules };
}
