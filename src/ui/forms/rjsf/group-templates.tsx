import {
  type ArrayFieldItemTemplateProps,
  type ArrayFieldTemplateProps,
  type CyclicSchemaExpandProps,
  canExpand,
  type MultiSchemaFieldTemplateProps,
  type ObjectFieldTemplateProps,
} from '@rjsf/utils';
import { ArrowDown, ArrowUp, Copy, Plus, Trash2 } from 'lucide-react';
import { type ComponentProps, cloneElement, type MouseEvent, type ReactNode } from 'react';
import { rowIdKey } from '../../../forms/drafts/rows.ts';
import { listOf } from '../../../forms/json.ts';
import { Notice } from '../../common/feedback/notice.tsx';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { ListTotals } from '../../common/values/list-totals.tsx';
import { ValueSchema } from '../../common/values/value-schema.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useField } from '../contexts.ts';
import { IconButton } from './field-template.tsx';
import classes from './templates.module.css';

export function ObjectFieldTemplate(props: ObjectFieldTemplateProps): ReactNode {
  const { properties, schema, uiSchema, formData, disabled, readonly, optionalDataControl, onAddProperty } =
    props;
  return (
    <div className={classes.fields}>
      {optionalDataControl}
      {properties.map(({ content }) => content)}
      {!readonly && canExpand(schema, uiSchema, formData) && (
        <AddButton disabled={disabled} onClick={onAddProperty} />
      )}
    </div>
  );
}

export function ArrayFieldTemplate(props: ArrayFieldTemplateProps): ReactNode {
  const { items, formData, canAdd, disabled, readonly, onAddClick, registry, schema, uiSchema } = props;
  return (
    <div className={classes.rows}>
      {/* RJSF gives every row a new key when a colleague adds one, which would take the focus away. */}
      {items.map((item, index) => cloneElement(item, { key: formData?.[index]?.[rowIdKey] ?? item.key }))}
      <ListTotals rows={listOf(formData)} schema={new ValueSchema(registry.rootSchema, uiSchema, [schema])} />
      {canAdd && !readonly && <AddButton disabled={disabled} onClick={onAddClick} />}
    </div>
  );
}

export function ArrayFieldItemTemplate(props: ArrayFieldItemTemplateProps): ReactNode {
  const { children, hasToolbar, buttonsProps: row } = props;
  const { t } = useI18n();
  const number = row.index + 1;
  const list = useListName();
  const isNested = useField().path.some((key) => typeof key === 'number');
  const within = (action: string): string => (isNested ? t('{action} of {list}', { action, list }) : action);

  function act(
    event: MouseEvent<HTMLButtonElement>,
    change: (event: MouseEvent) => void,
    losesButton: boolean,
  ): void {
    // A button that is about to be removed or disabled would drop the focus.
    if (losesButton) event.currentTarget.closest<HTMLElement>('[data-key]')?.focus({ preventScroll: true });
    change(event);
  }

  const { disabled, hasMoveUp, hasMoveDown } = row;
  const isMovable = hasMoveUp || hasMoveDown;
  return (
    <div className={classes.row}>
      {children}
      {hasToolbar && !row.readonly && (
        <div className={classes.tools}>
          {isMovable && (
            <>
              <IconButton
                icon={ArrowUp}
                label={within(t('Move item {number} up', { number }))}
                disabled={disabled || !hasMoveUp}
                onClick={(event) => act(event, row.onMoveUpItem, number === 2)}
              />
              <IconButton
                icon={ArrowDown}
                label={within(t('Move item {number} down', { number }))}
                disabled={disabled || !hasMoveDown}
                onClick={(event) => act(event, row.onMoveDownItem, number === row.totalItems - 1)}
              />
            </>
          )}
          {row.hasCopy && (
            <IconButton
              icon={Copy}
              label={within(t('Copy item {number}', { number }))}
              disabled={disabled}
              onClick={row.onCopyItem}
            />
          )}
          {row.hasRemove && (
            <IconButton
              icon={Trash2}
              label={within(t('Remove item {number}', { number }))}
              disabled={disabled}
              onClick={(event) => act(event, row.onRemoveItem, true)}
            />
          )}
        </div>
      )}
    </div>
  );
}

export function MultiSchemaFieldTemplate(props: MultiSchemaFieldTemplateProps): ReactNode {
  return (
    <div className={classes.fields}>
      {props.selector}
      {props.optionSchemaField}
    </div>
  );
}

/** A recursive section is expanded one level at a time. */
export function CyclicSchemaExpandTemplate({ fieldPathId, onExpand }: CyclicSchemaExpandProps): ReactNode {
  return <AddButton onClick={() => onExpand(fieldPathId.$id)} />;
}

export function UnsupportedFieldTemplate(): ReactNode {
  const { t } = useI18n();
  return <Notice>{t('This field cannot be filled in here.')}</Notice>;
}

function AddButton(button: Pick<ComponentProps<'button'>, 'disabled' | 'onClick'>): ReactNode {
  const { t } = useI18n();
  const { title, trail } = useField();
  const name = useListName();
  return (
    <SmallButton
      {...button}
      me="auto"
      maw="100%"
      leftSection={<Plus size={14} />}
      // It begins with the visible text, so that it can be spoken to the browser.
      aria-label={title && trail.length > 0 ? t('Add to {list}', { list: name }) : undefined}
    >
      {title ? t('Add to {list}', { list: title }) : t('Add')}
    </SmallButton>
  );
}

/** The list's title, with the rows and sections around it, since each row has a list of the same title. */
function useListName(): string {
  const { t } = useI18n();
  const { title, trail } = useField();
  return trail.length > 0 ? t('{list} in {place}', { list: title, place: trail.join(', ') }) : title;
}
