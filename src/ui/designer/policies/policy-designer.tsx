import { Stack, Title } from '@mantine/core';
import { type ReactNode, useId, useState } from 'react';
import { foldText } from '../../../core/text.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import { UncertainFieldsContext } from '../pickers/conditions/condition-builder.tsx';
import { fieldAt, fieldsOf } from '../pickers/fields.ts';
import pickerClasses from '../pickers/pickers.module.css';
import { TextField } from '../pickers/text-field.tsx';
import type { Source } from '../source.ts';
import classes from './policies.module.css';
import { PolicyFields } from './policy-fields.tsx';
import { usePolicyValues } from './policy-values.ts';
import { exampleOf, pathsReadBy } from './sample.ts';
import { SampleRequest } from './sample-request.tsx';
import { StageList } from './stage-list.tsx';

/** Edits a stored policy, beside a sample request. */
export function PolicyDesigner({ source }: { source: Source }): ReactNode {
  const { t } = useI18n();
  const { me } = useSession();
  const known = usePolicyValues(source.value);
  const { values, senders } = known;
  const [sample, stages] = [source.at('sample'), source.at('stages')];
  const [name, title] = [source.at('name'), source.at('title')];
  // A new policy is named after its title, until someone names it.
  const [isNew] = useState(name.value === undefined);
  function setTitle(text: unknown): void {
    if (isNew && (name.value ?? '') === nameFor(title.value)) name.set(nameFor(text));
    title.set(text);
  }
  // The check warns of a field that the sample lacks, even if a workflow sends it.
  function addToSample(written: unknown): void {
    for (const path of sample.value === undefined ? [] : pathsReadBy(written)) {
      const field = fieldAt(
        fieldsOf(
          t,
          senders.flatMap((sender) => sender.values),
        ),
        path,
      );
      const example = sample.at(...path.slice(1));
      if (example.value === undefined) example.set(exampleOf(field, me.userId ?? ''));
    }
  }
  return (
    <div className={classes.designer}>
      <Stack className={classes.main} gap="xl">
        <Stack gap="sm">
          <div className={pickerClasses.columns}>
            <TextField
              source={{ ...title, set: setTitle }}
              label={t('Title')}
              description={t('What people call it')}
            />
            <TextField source={name} label={t('Name')} description={t('What workflows call it')} required />
          </div>
          <TextField source={source.at('description')} label={t('Description')} multiline />
        </Stack>
        <Section title={t('Stages')}>
          <UncertainFieldsContext value={senders.length === 0}>
            <StageList source={watched(source, addToSample)} values={values} />
          </UncertainFieldsContext>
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

/** The same place, which also reports each value that is written at or below it. */
function watched(source: Source, onWrite: (value: unknown) => void): Source {
  return {
    ...source,
    at: (...keys) => watched(source.at(...keys), onWrite),
    set(value) {
      source.set(value);
      onWrite(value);
    },
    insert(index, value) {
      source.insert(index, value);
      onWrite(value);
    },
  };
}

function nameFor(title: unknown): string {
  const words = foldText(String(title ?? '')).match(/[a-z\d]+/g) ?? [];
  return title === undefined ? '' : words.join('-') || 'policy';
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
