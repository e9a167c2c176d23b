import { Button, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useId, useState } from 'react';
import { hasCode } from '../../../client/api-error.ts';
import type { DefinitionDraftSummary } from '../../../client/resources/definitions.ts';
import { ConfirmDialog } from '../../common/dialogs/form-dialog.tsx';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import type { DefinitionKind, Reference } from './definitions.ts';
import classes from './drafts.module.css';

interface DraftsProps {
  kind: DefinitionKind;
  /** Opens the designer with this `base`. */
  onContinue(base: Reference): void;
}

/** The person's unpublished drafts of one kind, if they have any. */
export function Drafts({ kind, onContinue }: DraftsProps): ReactNode {
  const { t, format } = useI18n();
  const { client, may } = useSession();
  const titleId = useId();
  const [discarding, setDiscarding] = useState<DefinitionDraftSummary>();
  const { data: all = [] } = useQuery({
    queryKey: ['definitions', 'drafts'],
    queryFn: () => client.definitionDrafts.list(),
    enabled: may(kind === 'form' ? 'tasks:configure' : 'documents:publish'),
  });
  const drafts = all.filter((draft) => draft.kind === kind);
  const titleOf = ({ title, basedOn }: DefinitionDraftSummary): string =>
    title ?? (basedOn ? humanize(basedOn.name) : t('Untitled'));

  async function discard({ name, revision }: DefinitionDraftSummary): Promise<void> {
    const latest = drafts.find((draft) => draft.name === name);
    await client.definitionDrafts
      .discard(kind, name, { revision: latest?.revision ?? revision })
      .catch((cause) => {
        if (!hasCode(cause, 'version_conflict')) throw cause;
        throw new Error(t('You have just changed it in another window. Discard it again if you are sure.'), {
          cause,
        });
      });
  }

  return (
    <>
      {drafts.length > 0 && (
        <section className={classes.drafts} aria-labelledby={titleId}>
          <Text id={titleId} size="xs" fw={600} c="dimmed">
            {t('Your drafts')}
          </Text>
          <ul>
            {drafts.map((draft) => {
              const title = titleOf(draft);
              return (
                <li key={draft.name}>
                  <div>
                    <Text size="sm" fw={600} lineClamp={2}>
                      {title}
                    </Text>
                    <Text size="xs" c="dimmed">
                      {format.instant(draft.savedAt)}
                    </Text>
                  </div>
                  <SmallButton
                    aria-label={t('Continue “{title}”', { title })}
                    onClick={() => onContinue({ name: draft.name })}
                  >
                    {t('Continue')}
                  </SmallButton>
                  <Button
                    variant="subtle"
                    size="xs"
                    px={8}
                    aria-label={t('Discard “{title}”', { title })}
                    onClick={() => setDiscarding(draft)}
                  >
                    {t('Discard')}
                  </Button>
                </li>
              );
            })}
          </ul>
        </section>
      )}
      {discarding && (
        <ConfirmDialog
          destructive
          title={t('Discard this draft?')}
          submitLabel={t('Discard')}
          onConfirm={() => discard(discarding)}
          onClose={() => setDiscarding(undefined)}
        >
          {t('Your draft of “{title}” will be lost. What is published stays as it is.', {
            title: titleOf(discarding),
          })}
        </ConfirmDialog>
      )}
    </>
  );
}
