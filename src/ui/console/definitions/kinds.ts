import type { Right } from '../../../client/types.ts';
import type { Translator } from '../../i18n/translator.ts';
import type { Session } from '../../session/session.ts';
import type { Kind } from './place.ts';

interface Offered {
  kind: Kind;
  label(t: Translator): string;
  /** Any one of them lets a person read it. */
  rights: Right[];
}

const kinds: Offered[] = [
  { kind: 'workflows', label: (t) => t('Workflows'), rights: ['documents:publish', 'runs:operate'] },
  { kind: 'task-types', label: (t) => t('Task types'), rights: ['tasks:configure', 'tasks:admin'] },
  { kind: 'forms', label: (t) => t('Forms'), rights: ['tasks:configure', 'tasks:admin'] },
  { kind: 'calendar', label: (t) => t('Calendar'), rights: ['tasks:configure', 'tasks:admin'] },
];

export function kindsFor({ may }: Session): Offered[] {
  return kinds.filter(({ rights }) => may(...rights));
}
