import { ActionIcon, Input, TextInput } from '@mantine/core';
import { ADDITIONAL_PROPERTY_FLAG, type FieldTemplateProps, getUiOptions } from '@rjsf/utils';
import { type LucideIcon, PenLine, Trash2 } from 'lucide-react';
import type { ComponentProps, ReactNode } from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import { useLocalizer } from '../../session/session.ts';
import { useField, useForm } from '../contexts.ts';
import { SafeMarkdown } from '../widgets/safe-markdown.tsx';
import classes from './templates.module.css';

/** A field's label, description, errors and help, around whichever widget it has. */
export function FieldTemplate(props: FieldTemplateProps): ReactNode {
  const { id, children, required, readonly, rawDescription, rawHelp, schema, uiSchema, registry } = props;
  const { t, nameOf } = useLocalizer();
  const { path, place, key, title: fieldTitle, layout, errors, textId } = useField();
  const { isOnOtherStep, changedByOthers } = useForm();
  if (props.hidden) return null;

  const options = getUiOptions(uiSchema, registry.globalUiOptions);
  const isAdditional = ADDITIONAL_PROPERTY_FLAG in schema;
  const title = isAdditional ? t('Value') : fieldTitle;
  const attribution = changedByOthers?.get(key);
  const rich = (text: string, isMarkdown: unknown): ReactNode =>
    isMarkdown ? <SafeMarkdown text={text} /> : text;
  const isGroup = layout === 'section' || layout === 'alternatives' || layout === 'choices';
  const labelClass = options.label === false ? classes.unseen : classes.label;
  const isMarked =
    required && !readonly && typeof path.at(-1) === 'string' && layout !== 'section' && layout !== 'display';
  const label = (
    <>
      {title}
      {isMarked && <span className={classes.required} aria-hidden />}
    </>
  );
  const about = (
    <div id={`${textId}-about`} className={classes.about}>
      {layout !== 'own' && rawDescription && rich(rawDescription, options.enableMarkdownInDescription)}
    </div>
  );
  const status = (
    <div id={`${textId}-status`} className={classes.status}>
      {layout !== 'own' && errors.map((error) => <Input.Error key={error}>{error}</Input.Error>)}
      {rawHelp && <div>{rich(rawHelp, options.enableMarkdownInHelp)}</div>}
      {attribution && (
        <div className={classes.credit} data-new={attribution.isNew || undefined}>
          <PenLine size={12} />
          {t('Changed by {name}', { name: nameOf(attribution.userId) })}
        </div>
      )}
    </div>
  );
  const attributes = {
    className: classes.field,
    'data-key': key,
    'data-place': JSON.stringify(place),
    'data-frame': layout,
    'data-invalid': errors.length > 0 || undefined,
    'data-changed': attribution?.isNew || undefined,
    // Fields of other steps stay mounted, so that they keep unparsed text.
    hidden: isOnOtherStep(path),
  };
  const field = isGroup ? (
    <fieldset {...attributes} tabIndex={-1} aria-describedby={`${textId}-about ${textId}-status`}>
      {title && <legend className={labelClass}>{label}</legend>}
      {about}
      {layout === 'section' && status}
      {children}
      {layout !== 'section' && status}
    </fieldset>
  ) : (
    <div {...attributes} tabIndex={-1}>
      {layout === 'input' && (
        <label htmlFor={id} className={labelClass}>
          {label}
        </label>
      )}
      {layout === 'display' && title && options.widget !== 'alert' && options.widget !== 'AlertWidget' && (
        <div className={labelClass}>{title}</div>
      )}
      {layout !== 'checkbox' && about}
      {children}
      {layout === 'checkbox' && about}
      {status}
    </div>
  );
  return isAdditional ? <AdditionalProperty {...props}>{field}</AdditionalProperty> : field;
}

/** A field of `additionalProperties`, whose name the user also types. */
function AdditionalProperty(props: FieldTemplateProps): ReactNode {
  const { label, disabled, readonly, onKeyRenameBlur, onRemoveProperty, children } = props;
  const { t } = useI18n();
  const { path } = useField();
  const { isOnOtherStep } = useForm();
  return (
    <div className={classes.pair} hidden={isOnOtherStep(path)}>
      <TextInput
        key={label}
        label={t('Name')}
        classNames={{ label: classes.label }}
        defaultValue={label}
        disabled={disabled}
        readOnly={readonly}
        onBlur={onKeyRenameBlur}
      />
      {children}
      <IconButton
        icon={Trash2}
        label={t('Remove {name}', { name: label })}
        disabled={disabled || readonly}
        onClick={onRemoveProperty}
      />
    </div>
  );
}

type IconButtonProps = Pick<ComponentProps<'button'>, 'disabled' | 'onClick'> & {
  icon: LucideIcon;
  label: string;
};

/** A button beside a field or row. `label` is also its tooltip. */
export function IconButton({ icon: Icon, label, ...button }: IconButtonProps): ReactNode {
  return (
    <ActionIcon {...button} className={classes.iconButton} aria-label={label} title={label}>
      <Icon size={16} />
    </ActionIcon>
  );
}
