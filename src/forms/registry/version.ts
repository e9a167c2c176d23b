import { BatonflowError } from '../../core/errors.ts';

/** One immutable version of a form, the system's or the tenant's. */
export interface FormVersion {
  formType: 'system' | 'tenant';
  formId: string;
  formVersion: number;
}

export const formStatuses = ['draft', 'active', 'archived'] as const;

/** New tasks take what is `active`. A `draft` has never been active, and what is `archived` no longer is. */
export type FormStatus = (typeof formStatuses)[number];

/** What decides: the engine's configuration, a call at run time, or a workflow that gave the form inline. */
export type DefinitionSource = 'configuration' | 'api' | 'inline';

export function formNotFound(name: string, version?: number): BatonflowError {
  const which = version === undefined ? '' : ` v${version}`;
  return new BatonflowError('form_not_found', `There is no form "${name}"${which} in this scope.`);
}
