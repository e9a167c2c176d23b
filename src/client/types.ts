import type { Right } from '../core/identity.ts';

export type { FieldIssue } from '../core/errors.ts';
export type { Actor, Right } from '../core/identity.ts';
export type { Page, PageOptions } from '../core/paging.ts';

/** A value as it travels: dates are ISO 8601 text, and a bigint is its digits. */
export type Sent<Value> = Value extends Date | bigint
  ? string
  : Value extends object
    ? { [Field in keyof Value]: Sent<Value[Field]> }
    : Value;

/** Not every caller gets these fields. */
export type Withheld<Shape, Field extends keyof Shape> = Omit<Shape, Field> & Partial<Pick<Shape, Field>>;

export interface Me {
  tenant: string;
  userId: string;
  roles: string[];
  rights: Right[];
  /** Whether the host can say who its people are. */
  hasDirectory: boolean;
  /** True where people sign in with OpenID Connect. */
  canSignOut?: boolean;
}

/** What `me` gives a service, which calls with an API key. */
export interface ServiceMe extends Omit<Me, 'userId' | 'canSignOut'> {
  serviceId: string;
}
