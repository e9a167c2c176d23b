import type { Actor } from '../../core/identity.ts';

export type TaskDefinitionsApi = Record<never, never>;

export function createTaskDefinitionsApi(
  _parts: object,
  _tenant: string | undefined,
  _actor: Actor,
): TaskDefinitionsApi {
  return {};
}
