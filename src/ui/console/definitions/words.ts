import type { Actor } from '../../../client/types.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import type { Translator } from '../../i18n/translator.ts';
import { useSession } from '../../session/session.ts';
import { useNames } from '../../session/use-names.ts';
import type { Owner } from './place.ts';

export function ownerNames(t: Translator): Record<Owner | 'code', string> {
  return { tenant: t('Your own'), system: t('Built in'), code: t('In code') };
}

/** As `useNames`, but it asks nothing for someone whose rights would get a refusal. */
export function useKnownNames(): (userId: string) => string {
  const nameOf = useNames();
  return useSession().may('tasks:work', 'tasks:admin', 'runs:start', 'runs:operate')
    ? nameOf
    : (userId) => userId;
}

/** Says who did something, and when. */
export function useByline(): (actor: Actor | null, at: string) => string {
  const { t, format } = useI18n();
  const nameOf = useKnownNames();
  return (actor, at) =>
    actor?.userId === undefined
      ? format.instant(at)
      : t('{name}, {time}', { name: nameOf(actor.userId), time: format.instant(at) });
}
