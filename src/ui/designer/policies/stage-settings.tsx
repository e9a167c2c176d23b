import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import type { ValueChoice } from '../../../documents/values.ts';
import { OptionalSelect } from '../../common/inputs/select.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useCatalog } from '../catalog.ts';
import { Issues } from '../issues.tsx';
import { AssigneePicker } from '../pickers/assignee-picker.tsx';
import { ConditionBuilder } from '../pickers/conditions/condition-builder.tsx';
import { Flag, TaskRules } from '../pickers/task-rules.tsx';
import { TextField } from '../pickers/text-field.tsx';
import { ValueField } from '../pickers/value-field.tsx';
import type { Source } from '../source.ts';

/** The fields that show their own problems. */
const shown =
  `name assignTo when parallel title description taskType quorum veto dueDate remindAfter escalate expireAfter
  eligibleIf exclude excludeRequester delegable watchers showToRequester`.split(/\s+/);

export function StageSettings({
  source,
  values,
}: {
  source: Source;
  values: readonly ValueChoice[];
}): ReactNode {
  const { t } = useI18n();
  const [parallel, taskType] = [source.at('parallel'), source.at('taskType')];
  const chosenType = taskType.value === undefined ? undefined : String(taskType.value);
  const types = useCatalog()
    .taskTypes.filter(({ isDeciding }) => isDeciding)
    .map(({ taskType: value, name }) => ({ value, label: name }));
  if (chosenType && !types.some(({ value }) => value === chosenType))
    types.push({ value: chosenType, label: humanize(chosenType) });
  const others = source.issues.filter(({ path }) => !shown.includes(String(path[source.path.length])));
  return (
    <Stack gap="sm">
      <TextField source={source.at('name')} label={t('Name of the stage')} required />
      <AssigneePicker source={source.at('assignTo')} values={values} />
      <ConditionBuilder
        source={source.at('when')}
        values={values}
        label={t('When it applies')}
        emptyText={t('To every request.')}
      />
      {(source.path.at(-1) !== 0 || parallel.value === true) && (
        <Flag source={parallel} label={t('Ask at the same time as the stage before')} usually={false} />
      )}
      <Issues source={{ ...source, issues: others }} />
      <TaskRules source={source} values={values} use="stage">
        <ValueField
          source={source.at('title')}
          values={values}
          label={t('Title of the task')}
          placeholder={t('That of the request')}
        />
        <ValueField source={source.at('description')} values={values} label={t('Instructions')} multiline />
        <div>
          <OptionalSelect
            label={t('What they fill in')}
            emptyLabel={t('Approve, or reject with a reason')}
            options={types}
            value={chosenType}
            onChange={taskType.set}
          />
          <Issues source={taskType} />
        </div>
      </TaskRules>
    </Stack>
  );
}
