import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import type { ValueChoice } from '../../../documents/values.ts';
import { Disclosure } from '../../common/layout/panel.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import classes from '../pickers/pickers.module.css';
import type { Source } from '../source.ts';
import { SampleRequest } from './sample-request.tsx';
import { StageList } from './stage-list.tsx';

interface Props {
  /** An approval step. */
  source: Source;
  /** What its `contextData` holds. */
  values: readonly ValueChoice[];
}

export function StagesDesigner({ source, values }: Props): ReactNode {
  const { t } = useI18n();
  const rules = {
    stages: source.at('stages').value,
    distinctApprovers: source.at('distinctApprovers').value,
  };
  return (
    <Stack gap="md">
      <StageList {...{ source, values }} />
      <Disclosure summary={t('See who would be asked')} className={classes.fold}>
        <SampleRequest rules={rules} values={values} issues={source.at('stages').issues} />
      </Disclosure>
    </Stack>
  );
}
