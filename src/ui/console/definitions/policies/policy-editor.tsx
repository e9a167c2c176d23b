import { Checkbox, Stack, Title } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useId, useState } from 'react';
import { hasCode } from '../../../../client/api-error.ts';
import type { StoredPolicy } from '../../../../client/resources/approval-policies.ts';
import { Notice } from '../../../common/feedback/notice.tsx';
import { Loaded } from '../../../common/feedback/states.tsx';
import { Disclosure } from '../../../common/layout/panel.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { readOnce } from '../../../live/queries.tsx';
import { useSession } from '../../../session/session.ts';
import { StorageItem } from '../../../session/storage-item.ts';
import classes from '../definitions.module.css';
import { SourceText, useByline } from '../detail.tsx';
import { useEditorText, useServerCheck } from '../editor/editor-state.ts';
import { type EditorDialog, PublishPage } from '../editor/publish-page.tsx';
import { type DefinitionRef, ownerOption } from '../route.ts';
import { nameStages } from './name-stages.ts';
import { PolicyChanges } from './policy-changes.tsx';
import { PolicyPreview } from './policy-preview.tsx';
import { policyText, readYaml, sampleText } from './policy-text.ts';

const exampleNamed = (name: string): string => `name: ${name}
sample: { total: 1200 }
stages:
  - name: Manager
    assignTo: { roles: [manager] }
  - name: Finance
    when: \${contextData.total >= 5000}
    assignTo: { roles: [finance] }
`;

interface PolicyEditorProps {
  /** Undefined for a new policy. */
  base: DefinitionRef | undefined;
  /** The name that a new policy is expected to have. */
  newName?: string;
  dialog?: EditorDialog;
}

/** What the editor starts from. */
interface Opened {
  text: string;
  sample: string;
  /** The revision of the version in use, or null for a new policy. */
  revision: string | null;
  isOutdated: boolean;
  /** The text of the version in use. A new policy has none. */
  textInUse?: string;
}

export function PolicyEditor(props: PolicyEditorProps): ReactNode {
  const { base } = props;
  const { approvalPolicies } = useSession().client;
  const query = useQuery({
    queryKey: ['definitions', 'policy to edit', base],
    async queryFn(): Promise<Opened> {
      if (!base) return { text: '', sample: 'total: 1200\n', revision: null, isOutdated: false };
      const inUse = await approvalPolicies.get(base.name);
      const stored = await approvalPolicies.get(base.name, { ...ownerOption(base), version: base.version });
      const [text, sample] = [await policyText(stored), await sampleText(stored)];
      const isOutdated = stored.revision !== inUse.revision;
      return { text, sample, revision: inUse.revision, isOutdated, textInUse: await policyText(inUse) };
    },
    ...readOnce,
  });
  return <Loaded query={query}>{(opened) => <Editor {...props} opened={opened} />}</Loaded>;
}

/** What the user must confirm before the text is published. */
type Hold = { isConfirmed: boolean };
type WarningsHold = Hold & { warnings: string[] };
type ConflictHold = Hold & { theirs: StoredPolicy; text: string };

function Editor({ base, newName, dialog, opened }: PolicyEditorProps & { opened: Opened }): ReactNode {
  const { t } = useI18n();
  const { client, me } = useSession();
  const { approvalPolicies } = client;
  const byline = useByline();
  const titleId = useId();
  const editor = useEditorText('policy', base, opened.text);
  const checked = useServerCheck('policy', editor.sendable, check);
  // A text that outlives a reload is still based on the revision that it was begun from.
  const [revision] = useState(() => {
    const storage = new StorageItem<string | null>('unpublished-text', me, ['policy revision', base]);
    if (!editor.isChanged) storage.write(opened.revision);
    return storage.read() ?? opened.revision;
  });
  const [warned, setWarned] = useState<WarningsHold>();
  const [conflict, setConflict] = useState<ConflictHold>();
  const textInUse = conflict?.text ?? opened.textInUse;

  async function check(text: string): ReturnType<typeof approvalPolicies.check> {
    const found = await approvalPolicies.check(text);
    const [issues, warnings] = [
      await nameStages(t, text, found.issues),
      await nameStages(t, text, found.warnings),
    ];
    return { ...found, issues, warnings };
  }

  async function publish(text: string): ReturnType<typeof approvalPolicies.publish> {
    // The check on screen may be of an earlier text.
    const { issues, warnings: found } = await check(text);
    if (issues.length > 0) throw new Error(t('It was not published. Correct the problems below first.'));
    const { name } = (await readYaml(text)) as { name: string };
    const expected = base?.name ?? newName ?? name;
    const warnings = found.map(({ path, message }) => `${path} ${message}`.trim());
    if (name !== expected)
      warnings.push(
        t('Its name is not “{name}”, so the requests that follow that policy will not follow this one.', {
          name: expected,
        }),
      );
    if (warnings.length === 0) setWarned(undefined);
    else if (!warned?.isConfirmed || String(warned.warnings) !== String(warnings)) {
      setWarned({ warnings, isConfirmed: false });
      throw new Error(t('Not published yet. Read the warnings first.'));
    }
    const replaced = conflict?.isConfirmed && conflict.theirs.name === name ? conflict.theirs : undefined;
    try {
      return await approvalPolicies.publish(text, {
        revision: replaced?.revision ?? (name === base?.name ? revision : null),
      });
    } catch (cause) {
      if (!hasCode(cause, 'version_conflict')) throw cause;
      const theirs = await approvalPolicies.get(name);
      setConflict({ theirs, text: await policyText(theirs), isConfirmed: false });
      throw new Error(t('Not published: another version is in use, and your text is not based on it.'), {
        cause,
      });
    }
  }

  const notices = (
    <>
      {opened.isOutdated && !conflict && (
        <Notice>{t('This text is not the version in use. Publishing it will replace that one.')}</Notice>
      )}
      {warned && (
        <Notice tone="warning">
          <Stack gap={6}>
            {[...new Set(warned.warnings)].map((warning) => (
              <div key={warning}>{warning}</div>
            ))}
            <Checkbox
              label={t('I have read this, and want to publish anyway')}
              checked={warned.isConfirmed}
              onChange={(event) => setWarned({ ...warned, isConfirmed: event.currentTarget.checked })}
            />
          </Stack>
        </Notice>
      )}
      {conflict && (
        <Notice tone="warning">
          <Stack gap={6}>
            {t('Version {version} is in use ({byline}). What you typed is kept.', {
              version: String(conflict.theirs.version),
              byline: byline(conflict.theirs.publishedBy, conflict.theirs.publishedAt),
            })}
            <Disclosure summary={t('Read that version')} className={classes.fold}>
              <SourceText text={conflict.text} />
            </Disclosure>
            <Checkbox
              label={t('Replace it with mine')}
              checked={conflict.isConfirmed}
              onChange={(event) => setConflict({ ...conflict, isConfirmed: event.currentTarget.checked })}
            />
          </Stack>
        </Notice>
      )}
    </>
  );
  return (
    <PublishPage
      title={t('Publish a policy')}
      label={t('Text of the policy')}
      kind="policies"
      example={exampleNamed(newName ?? 'sign-off')}
      warnings={checked.result?.warnings}
      notice={notices}
      {...{ base, editor, checked, publish, dialog }}
    >
      <Stack gap="lg">
        {textInUse !== undefined && <PolicyChanges inUse={textInUse} text={editor.text} />}
        <section aria-labelledby={titleId}>
          <Title id={titleId} order={2} size="h6" lh="30px" mb={4}>
            {t('Who would be asked')}
          </Title>
          <PolicyPreview
            name={base?.name}
            text={checked.result?.issues.length === 0 ? editor.sendable : undefined}
            sample={opened.sample}
          />
        </section>
      </Stack>
    </PublishPage>
  );
}
