import { Stack, TextInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { startsWith } from '../../../yaml/edit-data.ts';
import { Notice } from '../../common/feedback/notice.tsx';
import { Select } from '../../common/inputs/select.tsx';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { Muted } from '../../common/layout/panel.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import { Issues } from '../issues.tsx';
import { type Field, type FieldKind, fieldsOf } from '../pickers/fields.ts';
import { AddButton, RemoveButton } from '../pickers/row-buttons.tsx';
import { writePath } from '../pickers/syntax.ts';
import type { Source } from '../source.ts';
import classes from './policies.module.css';
import type { PolicyValues } from './policy-values.ts';
import { exampleOf, keysOfName, pathsReadBy } from './sample.ts';

/** The kinds that a sample's value can show. */
const addableKinds = ['number', 'text', 'boolean', 'date'] as const;

/** Lists what a policy can read. A field that a person adds is kept in its `sample`. */
export function PolicyFields({ source, known }: { source: Source; known: PolicyValues }): ReactNode {
  const { t, format } = useI18n();
  const { me } = useSession();
  const [draft, setDraft] = useState<{ name: string; kind: FieldKind; error?: string }>();
  const { values, senders } = known;
  const sample = source.at('sample');
  const fields = fieldsOf(t, values);
  const read = new Set(pathsReadBy(source.at('stages').value).map(writePath));
  const kindNames: Record<FieldKind, string> = {
    number: t('Number'),
    text: t('Text'),
    boolean: t('Yes or no'),
    date: t('Date'),
    instant: t('Date and time'),
    choice: t('Choice'),
    person: t('Person'),
    list: t('List'),
    other: '',
  };
  const titlesOf = (some: typeof senders): string =>
    format.list([...new Set(some.map(({ title }) => title))]);
  // Of a workflow without a form, nothing is known.
  const without = ({ expression }: Field): typeof senders =>
    senders.filter(
      (sender) => sender.values.length > 0 && !sender.values.some((each) => each.expression === expression),
    );

  function add(): void {
    if (!draft) return;
    const keys = keysOfName(draft.name);
    const path = ['contextData', ...keys];
    const isTaken = fields.some((field) => startsWith(field.path, path) || startsWith(path, field.path));
    if (keys.length === 0 || isTaken) {
      setDraft({
        ...draft,
        error: keys.length === 0 ? t('Enter a name') : t('There is such a field already'),
      });
      return;
    }
    // The policy's first sample takes over from the one that stood in for it.
    if (sample.value === undefined) sample.set(known.sample);
    sample.at(...keys).set(exampleOf(draft, me.userId ?? ''));
    setDraft(undefined);
  }
  return (
    <Stack gap="xs" data-rows>
      <Muted>
        {senders.length > 0
          ? t('Conditions can test these. The policy is used by: {workflows}.', {
              workflows: titlesOf(senders),
            })
          : t(
              'Conditions can test these. The workflow that uses the policy must send each under the name shown.',
            )}
      </Muted>
      {fields.length > 0 && (
        <ul className={classes.fields}>
          {fields.map((field) => {
            const keys = field.path.slice(1);
            const isRemovable = !read.has(field.expression) && sample.at(...keys).value !== undefined;
            return (
              <li key={field.expression} className={classes.field}>
                <span>
                  {field.label} <code>{keys.join('.')}</code>
                </span>
                <small>{field.currency === undefined ? kindNames[field.kind] : t('Money')}</small>
                {isRemovable && (
                  <RemoveButton
                    label={t('Remove {name}', { name: field.label })}
                    onClick={() => sample.at(...keys).set(undefined)}
                  />
                )}
              </li>
            );
          })}
        </ul>
      )}
      {fields
        .filter((field) => read.has(field.expression) && without(field).length > 0)
        .map((field) => (
          <Notice key={field.expression} tone="warning">
            {t('A stage reads “{field}”, which is not sent by: {workflows}. Those requests may get stuck.', {
              field: field.label,
              workflows: titlesOf(without(field)),
            })}
          </Notice>
        ))}
      <Issues source={sample} />
      {draft && (
        <div className={classes.newField}>
          <TextInput
            label={t('Name of the field')}
            autoFocus
            maxLength={100}
            value={draft.name}
            error={draft.error}
            onChange={(event) => setDraft({ kind: draft.kind, name: event.currentTarget.value })}
            onKeyDown={(event) => {
              if (event.key !== 'Enter') return;
              // The input goes away, and the key would also press the button that gets the focus.
              event.preventDefault();
              add();
            }}
          />
          <Select
            label={t('Kind')}
            options={addableKinds.map((value: FieldKind) => ({ value, label: kindNames[value] }))}
            value={draft.kind}
            onChange={(kind) => setDraft({ ...draft, kind })}
          />
          <SmallButton size="sm" onClick={add}>
            {t('Add')}
          </SmallButton>
          <RemoveButton label={t('Cancel')} onClick={() => setDraft(undefined)} />
        </div>
      )}
      {!draft && (
        <AddButton label={t('Add a field')} onClick={() => setDraft({ name: '', kind: 'number' })} />
      )}
    </Stack>
  );
}
