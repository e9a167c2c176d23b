import type { Actor } from '../../../client/types.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import type { Translator } from '../../i18n/translator.ts';
import { useNames } from '../../session/use-names.ts';
import type { Owner } from './place.ts';

export function ownerNames(t: Translator): Record<Owner | 'code', string> {
  return { tenant: t('Your own'), system: t('Built in'), code: t('In code') };
}

/** Says who did something, and when. */
export function useByline(): (actor: Actor | null, at: string) => string {
  const { t, format } = useI18n();
  const nameOf = useNames();
  return (actor, at) =>
    actor?.userId === undefined
      ? format.instant(at)
      : t('{name}, {time}', { name: nameOf(actor.userId), time: format.instant(at) });
}
