import { Input } from '@mantine/core';
import type { WidgetProps } from '@rjsf/utils';
import { Upload, X } from 'lucide-react';
import { type DragEvent, type ReactNode, use, useRef, useState } from 'react';
import { Notice } from '../../common/feedback/notice.tsx';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { FileLink, nameInDataUrl, useAttachment } from '../../common/values/file-link.tsx';
import { BackendContext } from '../../common/values/form-backend.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useAriaProps, useField, useForm, useWidgetStatus } from '../contexts.ts';
import { fieldAt } from '../model/fields.ts';
import { IconButton } from '../rjsf/field-template.tsx';
import { useUploads } from './use-uploads.ts';
import classes from './widgets.module.css';

export function FileWidget(props: WidgetProps): ReactNode {
  const { schema, value, multiple, required, disabled, readonly } = props;
  const { t } = useI18n();
  const { form } = useForm();
  const canUpload = !!use(BackendContext).upload;
  const { path, title } = useField();
  const ariaProps = useAriaProps();
  const picker = useRef<HTMLInputElement>(null);
  const zone = useRef<HTMLDivElement>(null);
  const [isOver, setOver] = useState(false);
  const files = [value].flat().filter((file): file is string => typeof file === 'string' && file !== '');
  const { parts } = fieldAt(form, multiple ? [...path, 0] : path);
  const takesDataUrl = !parts.some((part) => part.format === 'attachment');
  const { accept, hint, uploads, errors, add } = useUploads(takesDataUrl, !!multiple, () => !!zone.current);
  useWidgetStatus({ error: uploads.length > 0 ? t('Wait until the upload has finished') : undefined });
  if (!canUpload && !takesDataUrl) return <Notice>{t('Files cannot be attached here.')}</Notice>;

  const maxFiles = multiple ? (schema.maxItems ?? Number.POSITIVE_INFINITY) : 1;
  const room = Math.max(maxFiles - files.length - uploads.length, 0);
  const isLocked = disabled || readonly;
  const keepFocus = (): void =>
    zone.current?.closest<HTMLElement>('[data-key]')?.focus({ preventScroll: true });

  function drag(event: DragEvent, isInside: boolean): void {
    event.preventDefault();
    setOver(isInside && !isLocked);
    if (event.type === 'drop' && !isLocked) add([...event.dataTransfer.files], room);
  }

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the button does for a keyboard what dropping does
    <div
      ref={zone}
      className={classes.files}
      onDragOver={(event) => drag(event, true)}
      onDragLeave={(event) => drag(event, false)}
      onDrop={(event) => drag(event, false)}
    >
      {files.map((file, position) => {
        const remove = (): void => {
          keepFocus();
          const left = files.toSpliced(position, 1);
          props.onChange(multiple && (required || left.length > 0) ? left : undefined);
        };
        // biome-ignore lint/suspicious/noArrayIndexKey: a list may hold the same file twice
        return <FileRow key={position} file={file} onRemove={isLocked ? undefined : remove} />;
      })}
      {uploads.map(({ id, name, share, cancel }) => (
        <div key={id} className={classes.file}>
          <span>{name}</span>
          <progress value={share} aria-label={t('Uploading {name}', { name })} />
          <IconButton
            icon={X}
            label={t('Cancel the upload of {name}', { name })}
            onClick={() => {
              keepFocus();
              cancel();
            }}
          />
        </div>
      ))}
      {readonly && files.length === 0 && <span className={classes.hint}>{t('No file')}</span>}
      {!readonly && room > 0 && (
        <div
          className={classes.drop}
          data-over={isOver || undefined}
          data-error={ariaProps['aria-invalid'] || undefined}
        >
          <SmallButton
            leftSection={<Upload size={14} />}
            aria-describedby={ariaProps['aria-describedby']}
            disabled={disabled}
            onClick={() => picker.current?.click()}
          >
            {multiple ? t('Add files') : t('Choose a file')}
          </SmallButton>
          <span className={classes.hint}>
            <span className={classes.forMouse}>{t('or drop here')}</span>
            {hint && <span>{hint}</span>}
          </span>
        </div>
      )}
      <input
        ref={picker}
        type="file"
        hidden
        aria-label={title}
        multiple={multiple}
        accept={accept?.join(',')}
        disabled={isLocked}
        onChange={({ currentTarget }) => {
          keepFocus();
          add([...(currentTarget.files ?? [])], room);
          // Without this, the same file could not be chosen again.
          currentTarget.value = '';
        }}
      />
      {errors.map((error) => (
        <Input.Error key={error} role="alert">
          {error}
        </Input.Error>
      ))}
    </div>
  );
}

/** `file` is an attachment's reference or a data URL. */
function FileRow({ file, onRemove }: { file: string; onRemove?(): void }): ReactNode {
  const { t } = useI18n();
  const isInline = file.startsWith('data:');
  const attachment = useAttachment(file, !isInline).data;
  const name = (isInline ? nameInDataUrl(file) : attachment?.name) || t('File');
  return (
    <div className={classes.file}>
      <FileLink reference={file} />
      {onRemove && <IconButton icon={X} label={t('Remove {name}', { name })} onClick={onRemove} />}
    </div>
  );
}
