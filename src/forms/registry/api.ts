import type { Actor } from '../../core/identity.ts';

export type FormsApi = Record<never, never>;

export function createFormsApi(_parts: object, _tenant: string | undefined, _actor: Actor): FormsApi {
  return {};
}
