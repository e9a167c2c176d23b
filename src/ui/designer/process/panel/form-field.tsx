import { Button, Group, Text } from '@mantine/core';
import { Pencil } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ValueChoice } from '../../../../documents/values.ts';
import { entriesOf, getOwn } from '../../../../forms/json.ts';
import { startsWith } from '../../../../yaml/edit-data.ts';
import { Dialog } from '../../../common/dialogs/dialog.tsx';
import { SmallButton } from '../../../common/inputs/small-button.ts';
import { humanize } from '../../../i18n/formats.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { stepLabel } from '../../diagram/step-kinds.ts';
import { FormDesigner } from '../../forms/form-designer.tsx';
import { Issues } from '../../issues.tsx';
import type { Source } from '../../source.ts';
import { applyEdits } from '../edits/apply.ts';
import { followRename, readersOf } from '../edits/references.ts';
import { useProcess } from '../process-context.ts';
import classes from './panel.module.css';
import { Field } from './parts.tsx';

interface Props {
  form: Source;
  use: 'request' | 'task';
  title: string;
  /** How the process's expressions name the form's answer, as in `['input']`. */
  answer: string[];
  values?: ValueChoice[];
  onClose?(): void;
}

const maxNamed = 8;

/** What a form asks, and the way into its designer. */
export function FormField({ form, use, title, answer, values, onClose }: Props): ReactNode {
  const { t } = useI18n();
  const { root, revealed } = useProcess();
  const [isOpen, setOpen] = useState(false);
  const [lastRevealed, setLastRevealed] = useState<typeof revealed>();
  if (revealed !== lastRevealed) {
    setLastRevealed(revealed);
    if (revealed && revealed.length > form.path.length && startsWith(revealed, form.path)) setOpen(true);
  }
  const names = entriesOf(form.at('jsonSchema', 'properties').value).map(([key, field]) =>
    String(form.at('uiSchema', key, 'ui:title').value ?? getOwn(field, 'title') ?? humanize(key)),
  );
  const readers = {
    of: (keys: string[]) =>
      readersOf(root.value, [...answer, ...keys]).map(({ path, fields }) =>
        path.length === 0 ? t('The title of each request') : stepLabel(fields, t),
      ),
    follow: (from: string[], to: string[]) =>
      applyEdits(root, followRename(root.value, [...answer, ...from], [...answer, ...to])),
  };
  function close(): void {
    setOpen(false);
    onClose?.();
  }
  return (
    <Field of={form}>
      <div className={classes.card}>
        <Text size="sm" c={names.length === 0 ? 'dimmed' : undefined}>
          {names.slice(0, maxNamed).join(' · ') || t('The form has no fields yet.')}
          {names.length > maxNamed && ' …'}
        </Text>
        <div>
          <SmallButton leftSection={<Pencil size={14} />} onClick={() => setOpen(true)}>
            {t('Edit the form')}
          </SmallButton>
        </div>
      </div>
      <Issues source={form} />
      {isOpen && (
        <Dialog title={title} size="full" savesItself onClose={close}>
          <div className={classes.formDesigner}>
            <FormDesigner source={form} {...{ use, values, readers }} />
          </div>
          <Group justify="end" mt="sm">
            <Button onClick={close}>{t('Done')}</Button>
          </Group>
        </Dialog>
      )}
    </Field>
  );
}
