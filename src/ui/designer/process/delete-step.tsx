import { Button, Group, List, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { JsonObject } from '../../../forms/json.ts';
import type { DataPath } from '../../../yaml/problems.ts';
import { Dialog } from '../../common/dialogs/dialog.tsx';
import { type Translator, useI18n } from '../../i18n/i18n.tsx';
import { stepLabel } from '../diagram/step-kinds.ts';
import { readersOf } from './edits/references.ts';
import type { Change } from './edits/routes.ts';
import { isEnding, stepsIn } from './edits/steps.ts';
import { deleteStep } from './edits/structure.ts';
import { useProcess } from './process-context.ts';

interface Deletion {
  /** Undefined if the step has to stay. */
  change: Change | undefined;
  /** The steps that go with it, other than those that only close a path. */
  others: JsonObject[];
  /** The steps that stay, and read what the deleted ones give. */
  readers: JsonObject[];
  /** Whether there is nothing to tell the person first. */
  isPlain: boolean;
}

export function planDeletion(t: Translator, document: unknown, path: DataPath): Deletion {
  const change = deleteStep(t, document, path);
  const gone = stepsIn(change?.deleted, []).map(({ fields }) => fields);
  const others = gone.slice(1).filter((fields) => !isEnding(fields) && fields.type !== 'compensate');
  const reading = gone.flatMap(({ id }) =>
    readersOf(document, ['steps', String(id)]).map(({ fields }) => fields),
  );
  const readers = [...new Set(reading)].filter((fields) => !gone.includes(fields));
  return { change, others, readers, isPlain: others.length + readers.length === 0 };
}

interface Props {
  path: DataPath;
  onDelete(change: Change): void;
  onClose(): void;
}

export function DeleteDialog({ path, onDelete, onClose }: Props): ReactNode {
  const { t } = useI18n();
  const { root } = useProcess();
  const { change, others, readers } = planDeletion(t, root.value, path);
  const name = stepLabel(Object(root.at(...path).value), t);
  return (
    <Dialog
      title={change ? t('Delete “{name}”?', { name }) : t('“{name}” has to stay', { name })}
      onClose={onClose}
    >
      <Stack gap="sm">
        {!change && (
          <Text size="sm">
            {t(
              'Every path needs an end. To be rid of this one, choose another next step for the steps that lead to it.',
            )}
          </Text>
        )}
        <Steps steps={others}>
          {t('These steps are deleted with it, since nothing else leads to them:')}
        </Steps>
        <Steps steps={readers}>
          {t('These steps use its values. You will have to choose others for them:')}
        </Steps>
        <Group justify="flex-end" gap="xs">
          <Button variant="default" data-autofocus onClick={onClose}>
            {t('Keep it')}
          </Button>
          {change && (
            <Button
              color="red"
              onClick={() => {
                onClose();
                onDelete(change);
              }}
            >
              {t('Delete')}
            </Button>
          )}
        </Group>
      </Stack>
    </Dialog>
  );
}

function Steps({ steps, children }: { steps: JsonObject[]; children: string }): ReactNode {
  const { t } = useI18n();
  if (steps.length === 0) return null;
  return (
    <div>
      <Text size="sm">{children}</Text>
      <List size="sm" mt={4}>
        {steps.map((fields) => (
          <List.Item key={String(fields.id)}>{stepLabel(fields, t)}</List.Item>
        ))}
      </List>
    </div>
  );
}
