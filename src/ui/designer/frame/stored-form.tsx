import { TextInput } from '@mantine/core';
import { type ReactNode, useEffect, useRef } from 'react';
import { Dialog } from '../../common/dialogs/dialog.tsx';
import { Preview, usePreview } from '../../console/definitions/forms/preview.tsx';
import { capitalize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { FormDesigner } from '../forms/form-designer.tsx';
import { type Source, useRevealed } from '../source.ts';
import classes from './frame.module.css';
import type { TrialProps } from './props.ts';

/** A form that is stored by itself, and so needs a name. */
export function StoredFormDesigner({ source }: { source: Source }): ReactNode {
  const { t } = useI18n();
  const name = source.at('name');
  const input = useRef<HTMLInputElement>(null);
  const revealed = useRevealed();
  useEffect(() => {
    if (revealed?.[0] === 'name') input.current?.focus();
  }, [revealed]);
  return (
    <div className={classes.form}>
      <TextInput
        ref={input}
        className={classes.formName}
        label={t('Name of the form')}
        description={t('Task types refer to it by this name. People who fill it in do not see it.')}
        inputWrapperOrder={['label', 'input', 'description', 'error']}
        placeholder="travel-request"
        spellCheck={false}
        value={typeof name.value === 'string' || typeof name.value === 'number' ? name.value : ''}
        error={name.issues.map(({ message }) => capitalize(message)).join('\n')}
        onChange={(event) => name.set(event.currentTarget.value.replace(/\s/g, '-'))}
      />
      <FormDesigner source={source} use="task" />
    </div>
  );
}

/** The form as the server would present it, and what a workflow would get from an answer. */
export function FormTrial({ text, base, onClose }: TrialProps): ReactNode {
  const { t } = useI18n();
  return (
    <Dialog title={t('Try the form')} size="lg" savesItself onClose={onClose}>
      <Preview preview={usePreview(text, base)} />
    </Dialog>
  );
}
