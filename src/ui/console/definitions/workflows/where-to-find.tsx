import { Anchor } from '@mantine/core';
import { type ReactNode, useMemo } from 'react';
import { getOwn, isObject } from '../../../../forms/json.ts';
import { Notice } from '../../../common/feedback/notice.tsx';
import { whoIsAsked } from '../../../designer/diagram/words.ts';
import { dataOf } from '../../../designer/publishing/definitions.ts';
import { useLinks } from '../../../navigation/links.tsx';
import { useWorkflows } from '../../../runs/queries.ts';
import { useLocalizer, useSession } from '../../../session/session.ts';

interface Props {
  id: string;
  title: string;
  /** Of the tenant's version that is in use. */
  text: string;
}

/** Says who can request a published workflow, and where. */
export function WhereToFind({ id, title, text }: Props): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const { may } = useSession();
  const startableBy = useMemo(() => getOwn(dataOf(text), 'startableBy'), [text]);
  const names = isObject(startableBy) ? whoIsAsked({ assignTo: startableBy }, localizer) : undefined;
  if (names === '')
    return <Notice>{t('It is not offered under “New request”, since no person may start it.')}</Notice>;
  return (
    <Notice tone="success">
      {names === undefined
        ? t('Everyone who can send requests finds “{title}” under “New request”.', { title })
        : t('“{title}” is under “New request” for: {names}.', { title, names })}{' '}
      {may('runs:start') && <RequestButton id={id} />}
    </Notice>
  );
}

function RequestButton({ id }: { id: string }): ReactNode {
  const { t } = useLocalizer();
  const { openRequest } = useLinks();
  const isOffered = useWorkflows().data?.some((workflow) => workflow.id === id);
  return (
    isOffered && (
      <Anchor
        component="button"
        type="button"
        inherit
        underline="always"
        onClick={() => openRequest({ workflow: id })}
      >
        {t('Show me')}
      </Anchor>
    )
  );
}
