import { checkHandlerOptions } from '../../http/options.ts';
import { describeFailure } from '../command.ts';
import { type Finding, fail, ok, warn } from './finding.ts';

const check = 'authentication';

/** Reads the configuration alone, and asks no identity provider. */
export function examineAuthentication(http: unknown): Finding {
  if (http === undefined)
    return warn(
      check,
      'batonflow serve will not start. Give http one of authenticate, bearer, oidc and apiKeys.',
    );
  try {
    checkHandlerOptions(http);
    return ok(check, 'batonflow serve has a way to sign in.');
  } catch (error) {
    return fail(check, describeFailure(error).message);
  }
}
