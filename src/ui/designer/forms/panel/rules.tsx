import { Checkbox } from '@mantine/core';
import type { ReactNode } from 'react';
import { attempt, listOf } from '../../../../forms/json.ts';
import { isLocked } from '../../../../forms/locks.ts';
import { Select } from '../../../common/inputs/select.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { CustomValue } from '../../pickers/custom-value.tsx';
import { RolePicker } from '../../pickers/role-picker.tsx';
import { useDesign } from '../design.ts';
import {
  type Condition,
  nameFor,
  ruleFor,
  setShownWhen,
  shownWhen,
  type Test,
  waitsFor,
} from '../model/conditions.ts';
import { isRequired, requiredWhen, setRequired } from '../model/edits.ts';
import { type FormField, isDeclared, type Outline, optionOf, unset } from '../model/outline.ts';
import { isCheckbox } from './answers.ts';
import { ConditionEditor, firstTestOf } from './condition-editor.tsx';

type Props = { field: FormField };

const readOnlyPlaces = ({ schema, ui }: FormField): FormField['ui'][] => [
  schema.at('readOnly'),
  optionOf(ui, 'readonly'),
];
export const isReadOnly = (field: FormField): boolean =>
  readOnlyPlaces(field).some(({ value }) => value === true);

/** The nearest field above comes first, since that is what a condition is most often about. */
function byNearness({ fields }: Outline, field: FormField): FormField[] {
  const index = fields.indexOf(field);
  return [...fields.slice(0, index).reverse(), ...fields.slice(index + 1)];
}

export function RequiredSetting({ field }: Props): ReactNode {
  const { t } = useI18n();
  const { outline } = useDesign();
  const { described } = field;
  const isUnanswerable = described && attempt(() => isLocked(described, described.parts));
  if (field.kind === 'note' || field.kind === 'group' || isUnanswerable) return null;
  if (isCheckbox(field)) {
    const ticked = field.schema.at('const');
    return (
      <Checkbox
        label={t('Must be ticked')}
        checked={ticked.value === true}
        onChange={({ currentTarget: { checked } }) => {
          setRequired(outline, field, checked);
          if (checked) ticked.set(true);
        }}
      />
    );
  }
  const condition = isRequired(field) ? undefined : requiredWhen(outline, field);
  // A rule cannot look into a row from outside it.
  const accepts = (tests: Test[]): boolean =>
    !!ruleFor({ field: field.path, isList: false, join: 'and', tests });
  const candidates = byNearness(outline, field).filter((other) => {
    const test = firstTestOf(t, other);
    return test && accepts([test]);
  });
  const first = candidates[0] && firstTestOf(t, candidates[0]);
  return (
    <div>
      <Select
        label={t('Required')}
        description={
          outline.decision && isRequired(field)
            ? t('Also for a rejection. To avoid that, choose “Only when…”.')
            : undefined
        }
        options={
          { no: t('No'), yes: t('Yes'), ...((first || condition) && { when: t('Only when…') }) } as Record<
            string,
            string
          >
        }
        value={condition ? 'when' : isRequired(field) ? 'yes' : 'no'}
        onChange={(chosen) =>
          setRequired(
            outline,
            field,
            chosen === 'when' && first ? { join: 'and', tests: [first] } : chosen === 'yes',
          )
        }
      />
      {condition && (
        <ConditionEditor
          label={t('Required when')}
          condition={condition}
          candidates={candidates}
          accepts={accepts}
          onChange={(next) => setRequired(outline, field, next)}
        />
      )}
    </div>
  );
}

export function ShownSetting({ field }: Props): ReactNode {
  const { t } = useI18n();
  const { outline } = useDesign();
  const condition = shownWhen(field);
  const written = field.ui.at('ui:displayIf');
  if (!condition) return <CustomValue source={written} label={t('Shown')} />;
  const ids = new Set(outline.fields.map(({ id }) => id));
  const candidates = byNearness(outline, field).filter(
    (other) =>
      firstTestOf(t, other) && nameFor(field.path, other.path, ids) && !waitsFor(outline, other, field),
  );
  const first = candidates[0] && firstTestOf(t, candidates[0]);
  const isConditional = condition.tests.length > 0;
  if (!first && !isConditional) return null;
  const change = (next: Condition): void => setShownWhen(outline, field, next);
  return (
    <div>
      <Select
        label={t('Shown')}
        description={
          isConditional && isRequired(field) && !field.inner
            ? t('It is required only while it is shown.')
            : undefined
        }
        options={{ always: t('Always'), when: t('Only when…') }}
        value={isConditional ? 'when' : 'always'}
        onChange={(chosen) =>
          chosen === 'when' && first ? change({ join: 'and', tests: [first] }) : unset(written, field.ui)
        }
      />
      {isConditional && (
        <ConditionEditor
          label={t('Shown when')}
          condition={condition}
          candidates={candidates}
          onChange={change}
        />
      )}
    </div>
  );
}

export function AccessSettings({ field }: Props): ReactNode {
  const { t } = useI18n();
  const { outline } = useDesign();
  const roles = field.ui.at('ui:visibleTo');
  const describe = (): string => {
    if (!Array.isArray(roles.value)) return t('Everyone, unless you choose roles.');
    return roles.value.length === 0
      ? t('No one sees it.')
      : t('Others neither see it nor have to fill it in.');
  };
  return (
    <>
      <RolePicker
        label={t('Who sees it')}
        description={describe()}
        value={listOf(roles.value).map(String)}
        onChange={(chosen) => (chosen.length > 0 ? roles.set(chosen) : unset(roles, field.ui))}
      />
      {isDeclared(field) && !field.inner && field.kind !== 'note' && (
        <Select
          label={t('Who may change it')}
          options={{ all: t('Everyone who sees it'), none: t('No one: it shows its default') }}
          value={isReadOnly(field) ? 'none' : 'all'}
          onChange={(chosen) => {
            if (chosen === 'all') for (const place of readOnlyPlaces(field)) place.set(undefined);
            else {
              // A required field that nobody can fill in would block everyone.
              setRequired(outline, field, false);
              field.schema.at('readOnly').set(true);
            }
          }}
        />
      )}
    </>
  );
}
