import { ActionIcon } from '@mantine/core';
import { ArrowUpDown, Code, Copy, Ellipsis, Trash2 } from 'lucide-react';
import { type ComponentType, type ReactNode, useMemo, useState } from 'react';
import { contextValuesAt, valuesAt } from '../../../../documents/values.ts';
import { isObject } from '../../../../forms/json.ts';
import { ActionMenu } from '../../../common/inputs/action-menu.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useCatalog } from '../../catalog.ts';
import { kindOf, stepLabel } from '../../diagram/step-kinds.ts';
import { Issues } from '../../issues.tsx';
import { ValueField } from '../../pickers/value-field.tsx';
import type { Source } from '../../source.ts';
import { applyEdits } from '../edits/apply.ts';
import { taskTitle } from '../edits/new-steps.ts';
import { renameStep } from '../edits/references.ts';
import { isEnding, stepsOf } from '../edits/steps.ts';
import { duplicateStep } from '../edits/structure.ts';
import { type StepEditor, type StepProps, useProcess } from '../process-context.ts';
import { completeEditor, decisionEditor, failEditor, forkEditor, undoEditor } from './flow-steps.tsx';
import { JumpField } from './jump-field.tsx';
import { MoveDialog } from './move-dialog.tsx';
import { Field, followed, More, NameInput, Panel, PlainText, Section } from './parts.tsx';
import { approvalEditor, taskEditor } from './people-steps.tsx';
import { callEditor, dispatchEditor } from './service-steps.tsx';
import { replyEditor, timerEditor, waitEditor } from './waiting-steps.tsx';

const editors = new Map<unknown, StepEditor>([
  ['approval', approvalEditor],
  ['task', taskEditor],
  ['call', callEditor],
  ['dispatch', dispatchEditor],
  ['wait', waitEditor],
  ['reply', replyEditor],
  ['timer', timerEditor],
  ['decision', decisionEditor],
  ['fork', forkEditor],
  ['complete', completeEditor],
  ['fail', failEditor],
  ['compensate', undoEditor],
  ['keep', undoEditor],
]);

export function StepPanel({ step, onDelete }: { step: Source; onDelete(): void }): ReactNode {
  const { t } = useI18n();
  const { root, settled, apply } = useProcess();
  const catalog = useCatalog();
  // The panel is made anew for another step.
  const [path] = useState(step.path);
  const { values, context } = useMemo(
    () => ({ values: valuesAt(settled, path, catalog), context: contextValuesAt(settled, path, catalog) }),
    [settled, path, catalog],
  );
  const [isMoving, setMoving] = useState(false);
  const fields = isObject(step.value) ? step.value : {};
  const { Main, Ways, Rest, keys = [], folded = [] } = editors.get(fields.type) ?? {};
  const { icon, name } = kindOf(fields.type);
  const goesOn = !isEnding(fields);
  const hasNext = goesOn && fields.type !== 'decision';
  const part = (Part: ComponentType<StepProps> | undefined): ReactNode =>
    Part && <Part {...{ step, values, context }} />;

  const label = followed(step.at('label'), (given) => {
    if (fields.type !== 'task') return;
    const [old, next] = [fields.label, given].map((each) => String(each ?? name(t))) as [string, string];
    if (fields.title === taskTitle(old, root.value)) step.at('title').set(taskTitle(next, root.value));
    if (step.at('form', 'name').value === old) step.at('form', 'name').set(next);
  });
  const actions = [
    ...(goesOn
      ? [
          { label: t('Move'), icon: ArrowUpDown, run: () => setMoving(true) },
          {
            label: t('Duplicate'),
            icon: Copy,
            run: () => apply(duplicateStep(t, root.value, step.path), 'label'),
          },
        ]
      : []),
    { label: t('Show in the text'), icon: Code, run: step.showInText },
    { label: t('Delete'), icon: Trash2, run: onDelete },
  ];

  return (
    <Panel
      icon={icon}
      title={name(t)}
      source={step}
      shown={['label', 'id', 'state', ...(hasNext ? ['next'] : []), ...keys, ...folded]}
      actions={
        <ActionMenu actions={actions}>
          <ActionIcon variant="subtle" color="gray" aria-label={t('Actions for this step')}>
            <Ellipsis size={18} />
          </ActionIcon>
        </ActionMenu>
      }
    >
      <PlainText source={label} label={t('Name of the step')} placeholder={stepLabel(fields, t)} />
      {part(Main)}
      {hasNext && (
        <Section title={t('What happens next')}>
          <JumpField
            step={step}
            field={['next']}
            label={fields.onRejection ? t('If approved') : t('Afterwards')}
          />
          {part(Ways)}
        </Section>
      )}
      <More holds={['id', 'state', ...folded].map((key) => step.at(key))}>
        {part(Rest)}
        <Field of={step.at('state')}>
          <ValueField
            source={step.at('state')}
            values={values}
            label={t('Status for the requester')}
            description={t('Shown from this step on, such as “Being ordered”.')}
          />
        </Field>
        <Field of={step.at('id')}>
          <NameInput
            label={t('Id')}
            description={t('How the text names this step. Whatever refers to it follows a change.')}
            value={String(fields.id ?? '')}
            taken={stepsOf(settled).map((other) => other.fields.id)}
            onChange={(id) => applyEdits(root, renameStep(root.value, step.path, id))}
          />
          <Issues source={step.at('id')} />
        </Field>
      </More>
      {isMoving && <MoveDialog path={step.path} onClose={() => setMoving(false)} />}
    </Panel>
  );
}
