import { Button, Group } from '@mantine/core';
import { useForceUpdate } from '@mantine/hooks';
import { type ReactNode, useMemo, useState } from 'react';
import { isFilled } from '../../forms/drafts/merge.ts';
import type { Form } from '../../forms/form.ts';
import { useLeaveWarning } from '../common/dialogs/leave-guard.ts';
import { Notice } from '../common/feedback/notice.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import type { StoredInput } from './form-storage.ts';
import { FormView, type FormViewProps } from './form-view.tsx';
import { Uploads } from './uploads.ts';

type ForwardedProp = 'backend' | 'submitLabel' | 'withoutDecision' | 'warning' | 'beforeSubmit' | 'onSubmit';

export interface SchemaFormProps extends Pick<FormViewProps, ForwardedProp> {
  form: Pick<Form, 'jsonSchema'> & Partial<Form>;
  /** Stores the input until it is sent. The caller clears it after a successful submit. */
  stored?: StoredInput;
}

/** A form without a task, and so without a draft on the server. */
export function SchemaForm({ stored, ...props }: SchemaFormProps): ReactNode {
  const { t } = useI18n();
  const [round, setRound] = useState(() => ({
    number: 0,
    isResumed: isFilled(stored?.read()),
    wasTried: !!stored?.idempotencyKey.read(),
  }));
  function startOver(): void {
    stored?.forget();
    setRound({ number: round.number + 1, isResumed: false, wasTried: false });
  }
  return (
    <>
      {round.isResumed && (
        <Notice>
          <Group gap="4px 12px">
            {round.wasTried
              ? t('You began this earlier. If it has already arrived, sending it again adds nothing.')
              : t('You began this earlier, and have not sent it.')}
            <Button size="compact-xs" variant="default" onClick={startOver}>
              {t('Start over')}
            </Button>
          </Group>
        </Notice>
      )}
      <FormInstance key={round.number} stored={stored} {...props} />
    </>
  );
}

function FormInstance({ form: given, stored, ...props }: SchemaFormProps): ReactNode {
  const { jsonSchema, uiSchema, defaultValues } = given;
  const form = useMemo(
    () => ({ jsonSchema, uiSchema: uiSchema ?? {}, defaultValues: defaultValues ?? {} }),
    [jsonSchema, uiSchema, defaultValues],
  );
  const rerender = useForceUpdate();
  // Mutable, so that a finished upload is added to the latest data.
  const [typed] = useState<{ data?: unknown; isEdited: boolean }>(() => {
    const data = stored?.read();
    return { data, isEdited: data !== undefined };
  });
  function edit(data: unknown): void {
    Object.assign(typed, { data, isEdited: true });
    stored?.write(data);
    rerender();
  }
  const [uploads] = useState(
    () => new Uploads({ edit: (change) => edit(change(typed.data)), onChange: rerender }),
  );
  useLeaveWarning(() => isFilled(stored?.read()));
  return (
    <FormView
      {...props}
      form={form}
      data={typed.isEdited ? typed.data : form.defaultValues}
      uploads={uploads}
      storage={stored}
      onChange={edit}
    />
  );
}
