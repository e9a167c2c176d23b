import { useMutation, useQuery } from '@tanstack/react-query';
import { type ReactNode, use, useState } from 'react';
import { hasCode } from '../../../client/api-error.ts';
import type { DraftBase } from '../../../documents/definition-drafts.ts';
import { Dialog } from '../../common/dialogs/dialog.tsx';
import { Loaded } from '../../common/feedback/states.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { useSession } from '../../session/session.ts';
import { isSameText } from './changes/changes-view.tsx';
import { Confirmation } from './confirmation.tsx';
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
import { PublicationListener } from './publication.ts';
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

/** A choice removes the button that was pressed, so what follows takes the focus. */
const takesFocus = {
  ref: (element: HTMLElement | null): void => element?.focus({ preventScroll: true }),
  tabIndex: -1,
  style: { outline: 'none' },
};

/** The body of a dialog that publishes a text. */
export function Publishing(props: PublishingProps): ReactNode {
  const { kind, text, basedOn, onReplace, onPublished, onClose } = props;
  const { t } = useI18n();
  const toast = useToast();
  const { client } = useSession();
  const announce = use(PublicationListener);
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
    if (!isInactive) announce({ kind, name: published.name, version: published.version });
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
            <div key="confirmation" {...takesFocus}>
              <Confirmation
                {...props}
                shown={isOwn ? (publishing.variables?.shown ?? shown) : shown}
                error={error ?? renaming.error}
                isPending={publishing.isPending}
                onKeepBoth={basedOn?.name === name ? undefined : onKeepBoth}
                expectedName={basedOn?.name ?? props.expectedName}
                onConfirm={(confirmed, isInactive) =>
                  publishing.isPending || publishing.mutate({ shown: confirmed, isInactive })
                }
              />
            </div>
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
          <div key="conflict" {...takesFocus}>
            <ConflictChoice
              {...{ kind, conflict, onKeepBoth, onClose }}
              error={renaming.error}
              onMerge={onReplace && ((merged) => onReplace({ text: merged, basedOn: theirBase }))}
              onTakeTheirs={onReplace && takeTheirs}
              onKeepMine={() => setOverruled(conflict.theirs.revision)}
            />
          </div>
        );
      }}
    </Loaded>
  );
}
