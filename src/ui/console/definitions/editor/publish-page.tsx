import { Button, FileButton, Group, Stack, Text } from '@mantine/core';
import { Upload } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import type { FormIssue } from '../../../../client/resources/definitions.ts';
import { limits } from '../../../../core/limits.ts';
import { Dialog } from '../../../common/dialogs/dialog.tsx';
import { ErrorNotice, errorMessage, Notice } from '../../../common/feedback/notice.tsx';
import { useToast } from '../../../common/feedback/toasts.tsx';
import { Page } from '../../../common/layout/page.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useApiMutation } from '../../../live/queries.tsx';
import { navigate } from '../../../navigation/route.ts';
import { type DefinitionRef, definitionHref } from '../route.ts';
import classes from './editor.module.css';
import type { EditorText, ServerCheck } from './editor-state.ts';
import { TextEditor } from './text-editor.tsx';

/** Shows the editor over the screen that it was opened from, in place of a page of its own. */
export interface EditorDialog {
  /** Why it was opened. */
  about: ReactNode;
  onPublished(): void;
  onClose(): void;
}

interface Props {
  title: string;
  label: string;
  example: string;
  kind: 'forms' | 'workflows' | 'policies';
  /** The definition that the text started from. */
  base: DefinitionRef | undefined;
  editor: EditorText;
  checked: ServerCheck<{ issues: FormIssue[] }>;
  warnings?: FormIssue[];
  dialog?: EditorDialog;
  allowsDraft?: boolean;
  publish(text: string, draft: boolean): Promise<{ name: string; version: number; duplicate: boolean }>;
  /** A warning to show above the editor. */
  notice?: ReactNode;
  /** Shown beside the text. */
  children?: ReactNode;
}

/** What a decoder leaves in place of bytes that are not UTF-8. */
const lostCharacter = '\uFFFD';

/** The screen on which a form, a document or a policy is written and published. */
export function PublishPage(props: Props): ReactNode {
  const { title, label, example, kind, base, editor, checked, allowsDraft, publish, children } = props;
  const { warnings = [], dialog } = props;
  const { t } = useI18n();
  const toast = useToast();
  const forgetFile = useRef<() => void>(null);
  const [replaced, setReplaced] = useState<{ message: string; previous: string }>();
  const { text, sendable } = editor;
  const isGarbled = text.includes(lostCharacter);
  const garbled = t('Some characters could not be read. Save the file as UTF-8, and choose it again.');
  const issues = checked.result?.issues ?? [];
  const tooLarge = t('The text is larger than 1 MB, which is the most that can be published.');
  const mutation = useApiMutation(async (draft: boolean) => {
    const { name, duplicate, ...published } = await publish(text, draft);
    const version = String(published.version);
    const fresh = draft
      ? t('Version {version} is saved as a draft.', { version })
      : t('Version {version} is published.', { version });
    editor.set(undefined);
    toast({
      tone: 'success',
      text: duplicate ? t('This text was already there, as version {version}.', { version }) : fresh,
    });
    if (!dialog)
      return navigate(definitionHref([kind], { name, scope: 'tenant', version: published.version }));
    dialog.onPublished();
    dialog.onClose();
  });

  function change(next: string): void {
    if (mutation.isError) mutation.reset();
    setReplaced(undefined);
    editor.set(next);
  }

  /** Offers an undo, because the browser's own does not reach back past a replacement. */
  function replace(next: string | undefined, message: string): void {
    if (next === undefined) editor.set(undefined);
    else change(next);
    if (editor.isChanged) setReplaced({ message, previous: text });
  }

  async function open(file: File | null): Promise<void> {
    if (!file) return;
    forgetFile.current?.();
    const refuse = (text: string): void => toast({ tone: 'danger', text });
    if (file.size > limits.maxPayloadBytes) return refuse(tooLarge);
    const content = await file.text().catch(() => undefined);
    if (content === undefined) return refuse(t('The file could not be read.'));
    if (content.includes(lostCharacter)) return refuse(garbled);
    replace(content, t('The file has replaced your text.'));
  }

  function statusOf(): [message: string, color: string] {
    if (text.trim() === '')
      return [t('It is checked as you type. Nothing is stored until you publish.'), 'muted'];
    if (sendable === undefined) return [tooLarge, 'danger'];
    if (isGarbled) return [garbled, 'danger'];
    if (checked.error) return [errorMessage(t, checked.error), 'danger'];
    if (!checked.isCurrent) return [t('Checking…'), 'muted'];
    if (issues.length === 0 && warnings.length > 0)
      return [t.count(warnings.length, '{count} warning', '{count} warnings'), 'warning'];
    if (issues.length === 0) return [t('No problems found.'), 'success'];
    return [t.count(issues.length, '{count} problem', '{count} problems'), 'danger'];
  }

  const [status, color] = statusOf();
  const notPublished = { message: t('It was not published. Correct the problems below first.') };
  const sending = (draft: boolean): object => ({
    disabled: sendable === undefined || isGarbled,
    loading: mutation.isPending && mutation.variables === draft,
    onClick: () => mutation.isPending || mutation.mutate(draft),
  });
  const columns = (
    <div className={dialog ? `${classes.columns} ${classes.narrow}` : classes.columns}>
      <Stack gap="xs">
        <ErrorNotice error={mutation.error && issues.length > 0 ? notPublished : mutation.error} />
        <Group gap="xs">
          <FileButton resetRef={forgetFile} accept=".yaml,.yml,.json,.txt" onChange={open}>
            {(button) => (
              <Button variant="default" size="xs" leftSection={<Upload size={14} />} {...button}>
                {t('Choose a file')}
              </Button>
            )}
          </FileButton>
          {text.trim() === '' && (
            <Button variant="subtle" size="xs" onClick={() => change(example)}>
              {t('Start from an example')}
            </Button>
          )}
          {editor.isChanged && text.trim() !== '' && (
            <Button
              variant="subtle"
              size="xs"
              onClick={() => replace(undefined, t('Your changes were discarded.'))}
            >
              {t('Discard changes')}
            </Button>
          )}
        </Group>
        {replaced && (
          <Notice>
            {replaced.message}{' '}
            <Button variant="subtle" size="compact-sm" onClick={() => change(replaced.previous)}>
              {t('Undo')}
            </Button>
          </Notice>
        )}
        {props.notice}
        <TextEditor label={label} text={text} issues={issues} warnings={warnings} onChange={change}>
          <Text size="sm" c={`var(--bf-${color})`}>
            {status}
          </Text>
        </TextEditor>
      </Stack>
      {children}
    </div>
  );
  if (dialog)
    return (
      <Dialog title={title} size="xl" onClose={dialog.onClose}>
        <Stack gap="sm">
          {dialog.about}
          <Button ms="auto" {...sending(false)}>
            {t('Publish')}
          </Button>
          {columns}
        </Stack>
      </Dialog>
    );
  return (
    <Page
      title={title}
      maxWidth={children ? 1400 : 900}
      aside={
        <Group gap="xs">
          <Button component="a" href={definitionHref([kind], base)} variant="subtle">
            {t('Back')}
          </Button>
          {allowsDraft && (
            <Button variant="default" {...sending(true)}>
              {t('Save as draft')}
            </Button>
          )}
          <Button {...sending(false)}>{t('Publish')}</Button>
        </Group>
      }
    >
      {columns}
    </Page>
  );
}
