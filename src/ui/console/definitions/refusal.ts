import { ApiError } from '../../../client/api-error.ts';

/** What a refusal says of one field, or of anything inside it. */
export function issueAt(error: unknown, field: string): string | undefined {
  const issues = error instanceof ApiError ? error.issues : [];
  const own = issues.filter(
    ({ path }) => path.startsWith(field) && /^($|[.[])/.test(path.slice(field.length)),
  );
  return own.map(({ message }) => message.charAt(0).toUpperCase() + message.slice(1)).join('\n') || undefined;
}

/** The refusal, unless one of these fields shows it. */
export function unplaced(error: Error | null, fields: string[]): Error | null {
  return fields.some((field) => issueAt(error, field)) ? null : error;
}
