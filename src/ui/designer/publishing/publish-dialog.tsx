import { Button, Checkbox, Group, Stack, Text, Title } from '@mantine/core';
import { useMutation, useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { hasCode } from '../../../client/api-error.ts';
import type { DocumentIssue } from '../../../client/resources/definitions.ts';
import type { DraftBase } from '../../../documents/definition-drafts.ts';
import { Dialog } from '../../common/dialogs/dialog.tsx';
import { ErrorNotice, Notice } from '../../common/feedback/notice.tsx';
import { Loaded } from '../../common/feedback/states.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { capitalize } from '../../i18n/formats.ts';
import { type Translator, useI18n } from '../../i18n/i18n.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { useSession } from '../../session/session.ts';
import { Changes, isSameText } from './changes-view.tsx';
import { ConflictChoice } from './conflict.tsx';
import {
  baseOf,
  type DefinitionKind,
  type Published,
  publishDefinition,
  withName,
  withVersion,
} from './definitions.ts';
import type { DraftText } from './opened.ts';
import classes from './publishing.module.css';
import { freeName, type Review, review } from './review.ts';
import type { Draft } from './use-draft.ts';

interface PublishDialogProps {
  draft: Draft;
  text: string;
  /** The name that a new definition must have in order to be found, as when a stalled run waits for a policy. */
  expectedName?: string;
  /** Must be a step that can be undone. */
  onReplace(text: string): void;
  onPublished(published: Published): void;
  onClose(): void;
}

/** Shows what a designer's text would change, and publishes it. */
export function PublishDialog({ draft, onReplace, onPublished, ...props }: PublishDialogProps): ReactNode {
  const { t } = useI18n();
  const { keeper, opened, basedOn } = draft;
  const titles = {
    workflow: t('Publish this workflow'),
    form: t('Publish this form'),
    policy: t('Publish this policy'),
  };
  return (
    <Dialog title={titles[opened.kind]} size="lg" onClose={props.onClose}>
      <Publishing
        {...props}
        kind={opened.kind}
        basedOn={basedOn}
        onReplace={(next, isPublished) => {
          keeper.replace(next, isPublished);
          onReplace(next.text);
        }}
        onPublished={async (published) => {
          await keeper.finish();
          onPublished(published);
        }}
      />
    </Dialog>
  );
}

interface PublishingProps extends DraftText {
  kind: DefinitionKind;
  expectedName?: string;
  /** The earlier version whose text this is. */
  goingBackTo?: number;
  onReplace?(next: DraftText, isPublished?: boolean): void;
  onPublished(published: Published): Promise<void> | void;
  onClose(): void;
}

/** The body of a dialog that publishes a text. */
export function Publishing(props: PublishingProps): ReactNode {
  const { kind, text, basedOn, goingBackTo, onReplace, onPublished, onClose } = props;
  const { t } = useI18n();
  const toast = useToast();
  const { client } = useSession();
  /** The revision of a colleague's version that the person chose to replace. */
  const [overruled, setOverruled] = useState<string | null>();
  const [isDone, setDone] = useState(false);
  const query = useQuery({
    queryKey: ['definitions', 'review', kind, text, basedOn],
    queryFn: () => review(client, kind, text, basedOn),
    // Once it is published, the person's own version would look like a colleague's.
    enabled: !isDone,
    gcTime: 0,
  });
  const publishing = useApiMutation(async ({ shown, isInactive }: { shown: Review; isInactive: boolean }) => {
    const revision = shown.current?.revision ?? null;
    const { duplicate, ...published } = await publishDefinition(client, kind, shown.text, {
      revision,
      isInactive,
    });
    const version = String(published.version);
    const fresh = isInactive
      ? t('Version {version} is stored, and not in use yet.', { version })
      : t('Version {version} is published.', { version });
    setDone(true);
    await onPublished(published);
    toast({
      tone: 'success',
      text: duplicate && !isInactive ? t('Version {version} is in use.', { version }) : fresh,
    });
  });
  const renaming = useMutation({
    mutationFn: async (name: string) =>
      onReplace?.({ text: withName(kind, text, await freeName(client, kind, name)), basedOn }),
  });

  return (
    <Loaded query={query}>
      {(shown) => {
        const { conflict, name = '' } = shown;
        const onKeepBoth = onReplace && ((): void => renaming.mutate(name));
        // An earlier attempt may have succeeded, with only its answer lost.
        const isOwn = conflict && publishing.isError && isSameText(kind, conflict.theirs.text, text);
        if (!conflict || isOwn || conflict.theirs.revision === overruled) {
          const error =
            hasCode(publishing.error, 'version_conflict') && publishing.variables?.shown !== shown
              ? null
              : publishing.error;
          return (
            <Confirmation
              {...props}
              shown={isOwn ? (publishing.variables?.shown ?? shown) : shown}
              error={error ?? renaming.error}
              isPending={publishing.isPending}
              onKeepBoth={basedOn?.name === name ? undefined : onKeepBoth}
              submitLabel={goingBackTo === undefined ? t('Publish') : t('Go back to this version')}
              onConfirm={(confirmed, isInactive) =>
                publishing.isPending || publishing.mutate({ shown: confirmed, isInactive })
              }
            />
          );
        }
        const theirBase: DraftBase = baseOf(conflict.theirs, conflict.theirs);
        const takeTheirs = (): void => {
          onReplace?.(
            { text: withVersion(kind, conflict.theirs.text, shown.version), basedOn: theirBase },
            true,
          );
          onClose();
        };
        return (
          <ConflictChoice
            {...{ kind, conflict, onKeepBoth, onClose }}
            error={renaming.error}
            onMerge={onReplace && ((merged) => onReplace({ text: merged, basedOn: theirBase }))}
            onTakeTheirs={onReplace && takeTheirs}
            onKeepMine={() => setOverruled(conflict.theirs.revision)}
          />
        );
      }}
    </Loaded>
  );
}

interface ConfirmationProps extends PublishingProps {
  shown: Review;
  error: Error | null;
  isPending: boolean;
  submitLabel: string;
  onKeepBoth?(): void;
  onConfirm(shown: Review, isInactive: boolean): void;
}

function Confirmation(props: ConfirmationProps): ReactNode {
  const { kind, shown, goingBackTo, onKeepBoth, onClose } = props;
  const { issues, current, builtIn, replaces, name } = shown;
  const { t } = useI18n();
  const [read, setRead] = useState<string>();
  const [isInactive, setInactive] = useState(false);
  const expectedName = props.basedOn?.name ?? props.expectedName ?? name;
  const warnings = shown.warnings.map((warning) => sentenceOf(t, warning));
  if (name !== expectedName)
    warnings.push(
      t('Its name is not “{name}”, so the requests that follow that one will not follow this one.', {
        name: expectedName ?? '',
      }),
    );
  const isRead = warnings.length === 0 || read === String(warnings);
  const earlier = current ?? builtIn;
  const isUnchanged =
    !!current?.isLive && current.scope === 'tenant' && isSameText(kind, current.text, shown.text);

  if (issues.length > 0)
    return (
      <Stack gap="sm">
        <Notice tone="danger">
          {goingBackTo === undefined
            ? t('It cannot be published yet. Correct these problems first.')
            : t(
                'This version no longer passes the checks. Edit it as a new version, and correct these problems.',
              )}
          <Sentences texts={issues.map((issue) => sentenceOf(t, issue))} />
        </Notice>
        <Button ms="auto" variant="default" data-autofocus onClick={onClose}>
          {goingBackTo === undefined ? t('Keep editing') : t('Cancel')}
        </Button>
      </Stack>
    );
  return (
    <Stack gap="sm">
      <Text size="sm">
        {isUnchanged
          ? t('This is the same as the version in use, so there is nothing to publish.')
          : consequenceOf(t, props)}
      </Text>
      {replaces && (
        <Notice tone="warning">
          {t(
            'This replaces the built-in workflow “{name}”, with all of its approval rules. New requests will follow yours, and open ones carry on as they began.',
            { name: replaces.id },
          )}{' '}
          {onKeepBoth && <SmallButton onClick={onKeepBoth}>{t('Keep both')}</SmallButton>}
        </Notice>
      )}
      {kind === 'form' && builtIn && (
        <Notice tone="warning">
          {t(
            'A built-in form is also named “{name}”. Yours will stand beside it. A task type keeps the built-in form until you give it yours, unless it is set to prefer your own form of that name: then its new tasks change at once.',
            { name: builtIn.name },
          )}
        </Notice>
      )}
      {earlier && !isUnchanged && (
        <>
          <Title order={3} size="h6">
            {t('What will change')}
          </Title>
          <Changes kind={kind} before={earlier.text} after={shown.text} />
        </>
      )}
      {warnings.length > 0 && !isUnchanged && (
        <Notice tone="warning">
          {t('This may be a mistake:')}
          <Sentences texts={warnings} />
          <Checkbox
            mt="xs"
            label={t('I have read this, and want to publish anyway')}
            checked={isRead}
            onChange={(event) => setRead(event.currentTarget.checked ? String(warnings) : undefined)}
          />
        </Notice>
      )}
      {kind === 'form' && goingBackTo === undefined && !isUnchanged && (
        <Checkbox
          label={t('Do not use it until I activate it')}
          checked={isInactive}
          onChange={(event) => setInactive(event.currentTarget.checked)}
        />
      )}
      <ErrorNotice error={props.error} />
      <Group justify="end" gap="xs">
        <Button variant="default" onClick={onClose}>
          {t('Cancel')}
        </Button>
        <Button
          disabled={!isRead || isUnchanged}
          loading={props.isPending}
          onClick={() => props.onConfirm(shown, isInactive)}
        >
          {props.submitLabel}
        </Button>
      </Group>
    </Stack>
  );
}

function consequenceOf(t: Translator, { kind, shown, goingBackTo }: ConfirmationProps): string {
  const facts = { title: shown.title ?? '', version: String(shown.version), earlier: String(goingBackTo) };
  const effect =
    kind === 'form'
      ? t('New tasks will take this version. Open tasks keep the one that they have.')
      : shown.current
        ? t('New requests will follow it, and open ones carry on as they began.')
        : t('It can be used as soon as it is published.');
  if (goingBackTo === undefined)
    return `${t('“{title}” will be published as version {version}.', facts)} ${effect}`;
  // A form's content has one version, however often it is published.
  return kind === 'form'
    ? effect
    : `${t('What version {earlier} says will be published again, as version {version}.', facts)} ${effect}`;
}

function sentenceOf(t: Translator, { path, message, line }: DocumentIssue): string {
  const problem = /^\p{Lu}/u.test(message) ? message : capitalize(`${path} ${message}`.trim());
  return line === undefined ? problem : t('Line {line}: {problem}', { line: String(line), problem });
}

function Sentences({ texts }: { texts: string[] }): ReactNode {
  return (
    <ul className={classes.issues}>
      {[...new Set(texts)].map((text) => (
        <li key={text}>{text}</li>
      ))}
    </ul>
  );
}
