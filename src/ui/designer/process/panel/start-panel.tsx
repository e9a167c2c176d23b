import { NumberInput, Stack, TagsInput } from '@mantine/core';
import { FileText } from 'lucide-react';
import { type ReactNode, useMemo } from 'react';
import { valuesAt } from '../../../../documents/values.ts';
import { isObject, listOf } from '../../../../forms/json.ts';
import { Select } from '../../../common/inputs/select.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useCatalog } from '../../catalog.ts';
import { Issues } from '../../issues.tsx';
import { PeoplePicker } from '../../pickers/assignee-picker.tsx';
import { RolePicker } from '../../pickers/role-picker.tsx';
import { referenceOf } from '../../pickers/syntax.ts';
import { Flag } from '../../pickers/task-rules.tsx';
import { ValueField } from '../../pickers/value-field.tsx';
import type { Source } from '../../source.ts';
import { taskTitle } from '../edits/new-steps.ts';
import { stepsOf } from '../edits/steps.ts';
import { useProcess } from '../process-context.ts';
import { idFor, isMadeFrom, useTakenNames } from '../workflow-ids.ts';
import { FormField } from './form-field.tsx';
import { NamedValues } from './named-values.tsx';
import { Field, followed, More, NameInput, Panel, PlainText, Section } from './parts.tsx';
import { requestFormOf } from './request-form.ts';

const folded = ['id', 'withdrawable', 'amendable', 'showResult', 'concurrency', 'attributes'];
const shown = ['title', 'input', 'inputForm', 'runTitle', 'startableBy', 'steps', ...folded];

/** The workflow as a whole: its name, its form, and who may start it. */
export function StartPanel(): ReactNode {
  const { t } = useI18n();
  const { root, settled } = useProcess();
  const catalog = useCatalog();
  const values = useMemo(() => valuesAt(settled, [], catalog), [settled, catalog]);
  const { ids } = useTakenNames();
  const id = String(root.at('id').value ?? '');
  // Under another id, a published workflow would be a second one.
  const isNew = ids !== undefined && !ids.has(id);

  const title = followed(root.at('title'), (name) => {
    if (isNew && (!id || isMadeFrom(id, String(root.at('title').value ?? ''))))
      root.at('id').set(idFor(String(name ?? ''), ids));
  });
  const runTitle = followed(root.at('runTitle'), (text) => {
    for (const { path, fields } of stepsOf(root.value))
      if (fields.type === 'task' && fields.title === taskTitle(String(fields.label), root.value))
        root.at(...path, 'title').set(taskTitle(String(fields.label), { runTitle: text }));
  });

  /** A template titles its requests by a field, which the person may have had no use for. */
  function dropLostTitle(): void {
    const [start, key] = referenceOf(runTitle.value) ?? [];
    const fields = requestFormOf(root).at('jsonSchema', 'properties');
    if (start === 'input' && key !== undefined && fields.at(key).value === undefined) runTitle.set(undefined);
  }

  return (
    <Panel icon={FileText} title={t('Request')} source={root} shown={shown}>
      <PlainText source={title} label={t('Name of the workflow')} />
      <Section title={t('What the requester fills in')}>
        <FormField
          form={requestFormOf(root)}
          use="request"
          title={t('Request form')}
          answer={['input']}
          onClose={dropLostTitle}
        />
        <Field of={runTitle}>
          <ValueField
            source={runTitle}
            values={values}
            label={t('Title of each request')}
            description={t('Tells requests apart in lists and mail. Leave out anything confidential.')}
          />
        </Field>
      </Section>
      <Section title={t('Access')}>
        <Starters source={root.at('startableBy')} />
      </Section>
      <More holds={folded.map((key) => root.at(key))}>
        <Flag
          source={root.at('withdrawable')}
          usually
          label={t('The requester may withdraw an open request')}
        />
        <Flag
          source={root.at('amendable')}
          usually={false}
          label={t('The requester may change an open request, which then begins again')}
        />
        <Flag
          source={root.at('showResult')}
          usually={false}
          label={t('The requester sees the closing message')}
        />
        <RunsAtOnce source={root.at('concurrency')} />
        <NamedValues
          source={root.at('attributes')}
          values={values}
          label={t('Values to find a request by')}
          description={t('Such as an order number. They are not encrypted.')}
        />
        <Field of={root.at('id')}>
          <NameInput
            label={t('Id')}
            description={
              isNew
                ? t('How other systems name the workflow.')
                : t('How other systems name the workflow. With another id, you publish a separate workflow.')
            }
            value={id}
            taken={[...(ids ?? [])]}
            onChange={root.at('id').set}
          />
          <Issues source={root.at('id')} />
        </Field>
      </More>
      <Issues source={root.at('steps')} exact />
    </Panel>
  );
}

/** A tenant's document always counts its own runs only, so `perTenant` is kept but not offered. */
function RunsAtOnce({ source }: { source: Source }): ReactNode {
  const { t } = useI18n();
  const limit = isObject(source.value) ? source.at('limit') : source;
  return (
    <Field of={source}>
      <NumberInput
        label={t('Most requests under way at once')}
        description={t(
          'Further requests are accepted, and wait in line. One that waits for an answer counts as under way.',
        )}
        placeholder={t('No limit')}
        min={1}
        allowDecimal={false}
        allowNegative={false}
        value={typeof limit.value === 'number' ? limit.value : ''}
        onChange={(count) => (typeof count === 'number' ? limit.set(count) : source.set(undefined))}
      />
      <Issues source={source} />
    </Field>
  );
}

function Starters({ source }: { source: Source }): ReactNode {
  const { t } = useI18n();
  const isLimited = isObject(source.value);
  const list = (key: string): { value: string[]; onChange(names: string[]): void } => ({
    value: listOf(source.at(key).value).map(String),
    onChange: (names) => source.at(key).set(names),
  });
  const isClosed = isLimited && ['roles', 'users', 'services'].every((key) => list(key).value.length === 0);
  return (
    <Field of={source}>
      <Select
        label={t('Who may start it')}
        options={{ anyone: t('Everyone'), some: t('Only certain roles or people') }}
        value={isLimited ? 'some' : 'anyone'}
        error={isClosed && t('No one can start it until you choose a role or a person.')}
        onChange={(who) => source.set(who === 'some' ? { roles: [] } : undefined)}
      />
      {isLimited && (
        <Stack gap="xs" mt="xs">
          <RolePicker label={t('Roles')} {...list('roles')} />
          <PeoplePicker source={source.at('users')} label={t('People')} />
          <TagsInput
            label={t('Other systems')}
            description={t('The names of their API keys. Press Enter after each.')}
            {...list('services')}
          />
        </Stack>
      )}
      <Issues source={{ ...source, issues: source.issues.filter(({ path }) => path[1] !== 'users') }} />
    </Field>
  );
}
