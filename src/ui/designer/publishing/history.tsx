import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Dialog } from '../../common/dialogs/dialog.tsx';
import { Loaded } from '../../common/feedback/states.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { readOnce } from '../../live/queries.tsx';
import { useSession } from '../../session/session.ts';
import { Changes } from './changes/changes-view.tsx';
import {
  baseOf,
  type DefinitionKind,
  type Published,
  type Reference,
  readCurrent,
  readVersion,
} from './definitions.ts';
import { Publishing } from './publish-dialog.tsx';

interface ComparisonProps {
  kind: DefinitionKind;
  before: Reference;
  after: Reference;
}

export function Comparison({ kind, before, after }: ComparisonProps): ReactNode {
  const { client } = useSession();
  const query = useQuery({
    queryKey: ['definitions', 'comparison', kind, before, after],
    queryFn: () => Promise.all([readVersion(client, kind, before), readVersion(client, kind, after)]),
  });
  return (
    <Loaded query={query}>
      {([one, other]) => <Changes kind={kind} before={one.text} after={other.text} />}
    </Loaded>
  );
}

interface GoBackProps {
  kind: DefinitionKind;
  to: Reference;
  onPublished(published: Published): void;
  onClose(): void;
}

/** Publishes an earlier version's content again, so that the history stays whole. */
export function GoBackDialog({ kind, to, onPublished, onClose }: GoBackProps): ReactNode {
  const { t } = useI18n();
  const { client } = useSession();
  const query = useQuery({
    queryKey: ['definitions', 'going back', kind, to],
    queryFn: () => Promise.all([readVersion(client, kind, to), readCurrent(client, kind, to.name)]),
    ...readOnce,
  });
  return (
    <Dialog
      title={t('Go back to version {version}?', { version: String(to.version) })}
      size="lg"
      onClose={onClose}
    >
      <Loaded query={query}>
        {([earlier, current]) => (
          <Publishing
            {...{ kind, onPublished, onClose }}
            text={earlier.text}
            basedOn={baseOf(current, earlier)}
            goingBackTo={earlier.version}
          />
        )}
      </Loaded>
    </Dialog>
  );
}
