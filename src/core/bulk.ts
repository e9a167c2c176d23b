import { BatonflowError, type ErrorCode, type FieldIssue } from './errors.ts';

/** Why one item of a bulk action did not go through. */
export interface ItemError {
  code: ErrorCode;
  message: string;
  issues: FieldIssue[];
}

/** A failure that is not a refusal goes to `log`, and its words are kept from the caller. */
export function toItemError(error: unknown, log: (err: unknown) => void): ItemError {
  if (error instanceof BatonflowError)
    return { code: error.code, message: error.message, issues: error.issues };
  log(error);
  return { code: 'internal_error', message: "It failed. The server's log says why.", issues: [] };
}
