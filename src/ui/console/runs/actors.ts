import type { Actor } from '../../../client/types.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useNames } from '../../session/use-names.ts';

export function useActorNames(): (actor: Actor) => string {
  const { t } = useI18n();
  const nameOf = useNames();
  const own = (actor: Actor): string => {
    if (actor.kind === 'user') return nameOf(actor.userId);
    if (actor.kind === 'service') return t('Service {id}', { id: actor.serviceId });
    if (actor.kind !== 'system') return t('Unidentified');
    const id = /^schedule:(.*)$/s.exec(actor.reason)?.[1];
    return id ? t('Schedule {id}', { id }) : t('System');
  };
  return (actor) =>
    actor.onBehalfOf
      ? t('{name} for {person}', { name: own(actor), person: nameOf(actor.onBehalfOf) })
      : own(actor);
}
