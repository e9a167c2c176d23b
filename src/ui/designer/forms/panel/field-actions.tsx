import { ActionIcon, Button, Group } from '@mantine/core';
import { ArrowDown, ArrowUp, Copy, FolderInput, Trash2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { startsWith } from '../../../../yaml/edit-data.ts';
import { Notice } from '../../../common/feedback/notice.tsx';
import { ActionMenu } from '../../../common/inputs/action-menu.tsx';
import { SmallButton } from '../../../common/inputs/small-button.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { placeBeside, useDesign } from '../design.ts';
import classes from '../form-designer.module.css';
import { type FormField, fullLabelOf, holdersOf, isDeclared } from '../model/outline.ts';
import { dependentsOf, mentionsOf } from '../model/references.ts';

/** The panel's heading, with the buttons that move and delete its field, and what stands in their way. */
export function FieldActions({ field, children }: { field: FormField; children: ReactNode }): ReactNode {
  const { t, format } = useI18n();
  const { outline, refusal, duplicate, move, remove, readersOf } = useDesign();
  const [isAsking, setAsking] = useState(false);
  const isMovable = isDeclared(field) && field.kind !== 'decision';
  const groups = holdersOf(outline)
    .filter((holder) => holder !== field.holder && !startsWith(holder.path, field.path))
    .map((holder) => ({
      label: holder.owner
        ? t('Into {group}', { group: fullLabelOf(holder.owner) })
        : t('Out to the form itself'),
      run: () => move(field, { holder }),
    }));

  function consequences(): string[] {
    const [readers, dependents] = [readersOf(field), dependentsOf(outline, field).map(({ label }) => label)];
    const inside = field.inner?.fields.length ?? 0;
    return [
      inside > 0 &&
        t.count(
          inside,
          'The field inside it is deleted too.',
          'The {count} fields inside it are deleted too.',
        ),
      dependents.length > 0 &&
        t('The conditions on it are removed from: {fields}.', { fields: format.list(dependents) }),
      readers.length > 0 &&
        t('It is used by: {steps}. You will have to change that too.', { steps: format.list(readers) }),
    ].filter((text) => text !== false);
  }
  const mentionOf = (): ReturnType<typeof mentionsOf>[number] | undefined => mentionsOf(outline, field)[0];
  const mention = isAsking || refusal === 'custom' ? mentionOf() : undefined;

  const stepButton = (step: -1 | 1, label: string, icon: ReactNode): ReactNode => {
    const place = placeBeside(field, step);
    // `disabled` would drop the focus when the field reaches the end.
    return (
      <ActionIcon
        aria-label={label}
        title={label}
        aria-disabled={!place}
        onClick={() => place && move(field, place)}
      >
        {icon}
      </ActionIcon>
    );
  };
  return (
    <>
      <div className={classes.panelBar}>
        {children}
        {isMovable && stepButton(-1, t('Move up'), <ArrowUp size={16} />)}
        {isMovable && stepButton(1, t('Move down'), <ArrowDown size={16} />)}
        {isMovable && groups.length > 0 && (
          <ActionMenu actions={groups}>
            <ActionIcon aria-label={t('Move to a group')} title={t('Move to a group')}>
              <FolderInput size={16} />
            </ActionIcon>
          </ActionMenu>
        )}
        {isMovable && (
          <ActionIcon
            aria-label={t('Duplicate the field')}
            title={t('Duplicate the field')}
            onClick={() => duplicate(field)}
          >
            <Copy size={16} />
          </ActionIcon>
        )}
        {field.schema.value !== undefined && (
          <ActionIcon
            aria-label={t('Delete the field')}
            title={t('Delete the field')}
            onClick={() => (consequences().length > 0 || mentionOf() ? setAsking(true) : remove(field))}
          >
            <Trash2 size={16} />
          </ActionIcon>
        )}
      </div>
      {refusal === 'condition' && (
        <Notice tone="warning">
          {t('That would put a field out of reach of a condition that needs it. Change the condition first.')}
        </Notice>
      )}
      {mention && (
        <Notice tone="warning">
          {t('A custom rule uses this field. Change that rule in the text first.')}
          <SmallButton mt={6} display="block" onClick={mention.source.showInText}>
            {t('Show the rule')}
          </SmallButton>
        </Notice>
      )}
      {isAsking && !mention && (
        <Notice tone="warning">
          {consequences().join(' ')}
          <Group gap={6} mt={6}>
            <SmallButton autoFocus onClick={() => setAsking(false)}>
              {t('Keep it')}
            </SmallButton>
            <Button size="xs" color="red" onClick={() => remove(field)}>
              {t('Delete anyway')}
            </Button>
          </Group>
        </Notice>
      )}
    </>
  );
}
