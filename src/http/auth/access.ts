import { BatonflowError } from '../../core/errors.ts';
import type { Identity } from '../../core/identity.ts';
import type { Engine } from '../../engine/engine.ts';
import type { Person } from '../../people/directory.ts';

/** The credentials are valid, but access is refused. The sign-in page shows the two parts separately. */
export class AccessRefused extends BatonflowError {
  /** For the person. */
  readonly reason: string;
  /** For their administrator, naming the setting. */
  readonly advice: string;

  constructor(reason: string, advice: string) {
    super('unauthenticated', `${reason} ${advice}`);
    this.reason = reason;
    this.advice = advice;
  }
}

// ASCII only, since toLowerCase also turns some other letters into ASCII ones.
const lowerCase = (id: string): string => id.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

/**
 * Returns the directory's entry for an authenticated person. Its `userId` is the canonical spelling.
 * Throws `unauthenticated` if there is none. If the directory fails it throws `directory_unavailable`, which signs no one out.
 */
export async function requireKnownPerson(engine: Engine, { tenant, userId }: Identity): Promise<Person> {
  if (!engine.hasDirectory) return { userId };
  const lower = lowerCase(userId);
  const person =
    (await engine.findPerson(tenant, userId)) ??
    (lower !== userId && userId.includes('@') ? await engine.findPerson(tenant, lower) : undefined);
  if (person && lowerCase(person.userId) === lower) return person;
  throw new AccessRefused(
    'This account is not among the people who have access here.',
    `The directory has no one with the id ${JSON.stringify(userId)} in the tenant ${JSON.stringify(tenant)}. ` +
      "Add the person to it, or set claims.userId to the claim that holds the directory's ids.",
  );
}
