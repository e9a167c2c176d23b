import type { Caller } from '../core/identity.ts';
import type { Viewer } from '../forms/viewer.ts';

/**
 * The roles by which fields are shown. They are always the person's own: a right to administer tasks, a delegation
 * or a time as a substitute reveals no field.
 */
export function rolesOf({ actor, roles, limited }: Caller): Viewer['roles'] {
  return actor.userId === undefined && !limited ? 'all' : roles;
}
