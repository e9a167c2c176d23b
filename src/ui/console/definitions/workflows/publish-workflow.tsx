import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Notice } from '../../../common/feedback/notice.tsx';
import { Loaded } from '../../../common/feedback/states.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useSession } from '../../../session/session.ts';
import { useEditorText, useServerCheck } from '../editor/editor-state.ts';
import { PublishPage } from '../editor/publish-page.tsx';
import { type DefinitionRef, ownerOption } from '../route.ts';

const example = `id: sign-off
version: 1
title: Sign-off
showResult: true
steps:
  - id: review
    type: task
    title: Sign this off
    assignTo: { roles: [manager] }
    onRejection: refused
    form:
      jsonSchema:
        type: object
        required: [approved]
        properties:
          approved: { type: boolean }
  - id: granted
    type: complete
    state: Signed off
    result: Signed off
  - id: refused
    type: complete
    state: Not signed off
    result: Not signed off
`;

export function PublishWorkflow({ base }: { base: DefinitionRef | undefined }): ReactNode {
  const { client } = useSession();
  const original = useQuery({
    queryKey: ['definitions', 'document to edit', base],
    queryFn: async () =>
      base ? (await client.documents.get(base.name, base.version, ownerOption(base))).text : '',
  });
  return <Loaded query={original}>{(text) => <Editor base={base} original={text} />}</Loaded>;
}

function Editor({ base, original }: { base: DefinitionRef | undefined; original: string }): ReactNode {
  const { t } = useI18n();
  const { documents } = useSession().client;
  const editor = useEditorText('workflow', base, original);
  const checked = useServerCheck('workflow', editor.sendable, documents.check);
  const replaced = checked.result?.replaces;
  return (
    <PublishPage
      title={t('Publish a workflow')}
      label={t('Text of the workflow')}
      kind="workflows"
      {...{ base, example, editor, checked }}
      warnings={checked.result?.warnings}
      notice={
        replaced && (
          <Notice tone="warning">
            {t(
              'This replaces the built-in workflow “{name}”, with all of its approval rules. New requests will follow yours, and open ones carry on as they began.',
              { name: replaced.id },
            )}
          </Notice>
        )
      }
      publish={async (text) => {
        const { id, version, duplicate } = await documents.publish(text);
        return { name: id, version, duplicate };
      }}
    />
  );
}
