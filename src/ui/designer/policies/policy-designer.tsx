import { Stack, Title } from '@mantine/core';
import { type ReactNode, useId } from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import { FieldUseContext } from '../pickers/field-select.tsx';
import type { Field } from '../pickers/fields.ts';
import pickerClasses from '../pickers/pickers.module.css';
import type { Source } from '../source.ts';
import classes from './policies.module.css';
import { PolicyFields } from './policy-fields.tsx';
import { usePolicyValues } from './policy-values.ts';
import { exampleOf } from './sample.ts';
import { SampleRequest } from './sample-request.tsx';
import { StageList } from './stage-list.tsx';
import { TextField } from './text-field.tsx';

/** Edits a stored policy, beside a sample request. */
export function PolicyDesigner({ source }: { source: Source }): ReactNode {
  const { t } = useI18n();
  const { me } = useSession();
  const known = usePolicyValues(source.value);
  const { values, senders } = known;
  const [sample, stages] = [source.at('sample'), source.at('stages')];
  // The check warns of a field that the sample lacks.
  function onUse(field: Field): void {
    const example = sample.at(...field.path.slice(1));
    if (sample.value !== undefined && example.value === undefined)
      example.set(exampleOf(field, me.userId ?? ''));
  }
  return (
    <div className={classes.designer}>
      <Stack className={classes.main} gap="xl">
        <Stack gap="sm">
          <div className={pickerClasses.columns}>
            <TextField
              source={source.at('title')}
              label={t('Title')}
              description={t('What people call it')}
            />
            <TextField
              source={source.at('name')}
              label={t('Name')}
              description={t('What workflows call it')}
              required
            />
          </div>
          <TextField source={source.at('description')} label={t('Description')} multiline />
        </Stack>
        <Section title={t('Stages')}>
          <FieldUseContext value={{ onUse, isUncertain: senders.length === 0 }}>
            <StageList {...{ source, values }} />
          </FieldUseContext>
        </Section>
        <Section title={t('Fields of the request')}>
          <PolicyFields {...{ source, known }} />
        </Section>
      </Stack>
      <div className={classes.aside}>
        <Section title={t('Who would be asked')}>
          <SampleRequest
            rules={{ stages: stages.value, distinctApprovers: source.at('distinctApprovers').value }}
            values={values}
            sample={known.sample}
            issues={stages.issues}
          />
        </Section>
      </div>
    </div>
  );
}

function Section({ title, children }: { title: string; children: ReactNode }): ReactNode {
  const titleId = useId();
  return (
    <section aria-labelledby={titleId}>
      <Title id={titleId} order={2} size="h5" mb="xs">
        {title}
      </Title>
      {children}
    </section>
  );
}
