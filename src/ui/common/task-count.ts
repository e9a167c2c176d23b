import type { Translator } from '../i18n/translator.ts';

/** How far the screens count tasks. An exact count takes as long as there are tasks. */
export const maxCounted = 1000;

export interface TaskCount {
  total: number;
  capped?: boolean;
}

export function countAsFigure(t: Translator, { total, capped }: TaskCount): string {
  return capped ? t('{count}+', { count: total }) : t('{count}', { count: total });
}

export function countInWords(t: Translator, { total, capped }: TaskCount): string {
  return capped ? t('{count}+ tasks', { count: total }) : t.count(total, '{count} task', '{count} tasks');
}
