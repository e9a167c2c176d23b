import { Button, Group, Text } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { listOf } from '../../../../forms/json.ts';
import type { DataPath } from '../../../../yaml/problems.ts';
import { Dialog } from '../../../common/dialogs/dialog.tsx';
import { Select } from '../../../common/inputs/select.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import type { InsertPlace } from '../../diagram/flow.ts';
import { moveStep, placesFor } from '../edits/structure.ts';
import { useProcess } from '../process-context.ts';
import { distinctLabels } from './jump-field.tsx';

export function MoveDialog({ path, onClose }: { path: DataPath; onClose(): void }): ReactNode {
  const { t } = useI18n();
  const { root, apply } = useProcess();
  const [chosen, setChosen] = useState('0');
  const places = placesFor(root.value, path);
  const names = distinctLabels(t, listOf(root.at(...path.slice(0, -1)).value));
  const place = places[Number(chosen)];

  function describe({ from, field = [] }: InsertPlace): string {
    if (from === undefined) return t('To the beginning');
    const name = names[from] ?? '';
    const ways: Record<string, string> = {
      cases: t('After “{name}”, on path {number}', { name, number: Number(field[1]) + 1 }),
      otherwise: t('After “{name}”, if no condition holds', { name }),
      onRejection: t('After “{name}”, if rejected', { name }),
      onError: t('After “{name}”, if it fails', { name }),
      onTimeout: t('After “{name}”, if time runs out', { name }),
      onExpiry: t('After “{name}”, if it expires', { name }),
    };
    return ways[String(field[0])] ?? t('After “{name}”', { name });
  }

  return (
    <Dialog
      title={t('Move “{name}”', { name: names[Number(path.at(-1))] ?? '' })}
      savesItself
      onClose={onClose}
    >
      {place ? (
        <Select
          data-autofocus
          label={t('Where to')}
          options={places.map((each, index) => ({ value: String(index), label: describe(each) }))}
          value={chosen}
          onChange={setChosen}
        />
      ) : (
        <Text size="sm">{t('There is no other place for this step.')}</Text>
      )}
      <Group justify="end" gap="xs" mt="md">
        <Button variant="default" onClick={onClose}>
          {t('Cancel')}
        </Button>
        {place && (
          <Button
            onClick={() => {
              onClose();
              apply(moveStep(t, root.value, path, place), 'diagram');
            }}
          >
            {t('Move')}
          </Button>
        )}
      </Group>
    </Dialog>
  );
}
