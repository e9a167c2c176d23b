/**
 * Whether this is the error of a call whose handler threw an error with that `code`, or of a child that failed with one.
 * In a `catch`, it tells a refusal that the workflow expects from any other failure.
 */
export function failedWith(error: unknown, code: string | number): error is Error & { cause: Error } {
  const { name, code: own, cause } = Object(error);
  if (name !== 'BatonflowError' || (own !== 'action_failed' && own !== 'child_failed')) return false;
  return cause instanceof Error && (Object(cause).code === code || failedWith(cause, code));
}
