import { hasCode } from '../../core/errors.ts';
import { foldText } from '../../core/text.ts';
import { idSchema } from '../../core/validation.ts';
import { nearest } from '../../forms/check/spelling.ts';
import type { Finding, Mention } from '../../forms/shapes/findings.ts';
import type { Mistake } from '../../forms/shapes/shape.ts';
import type { People } from '../../people/people.ts';

/** Why a role or an id is no one's. It is certain if it is plainly another way to write one that exists. */
export type NameCheck = (list: Mention['list'], name: string) => Promise<Mistake | undefined>;

const maxNames = 200;
const maxPeopleSearched = 20;
const maxRolesCompared = 1000;

const namesUnchecked = 'Its roles and people were not checked, since the directory did not answer';

const letters = (text: string): string => foldText(text).replace(/[^\p{L}\p{N}]/gu, '');

/** For one check of a definition. It asks about each name once, and takes those after the first 200 to be right. */
export function createNameCheck(people: People, tenant: string): NameCheck {
  const known = new Map<string, Mistake | undefined>();
  let roles: string[] | undefined;
  let byLetters: Map<string, string> | undefined;

  async function roleLike(name: string): Promise<Mistake | undefined> {
    roles ??= ((await people.listRoles(tenant)) ?? []).slice(0, maxRolesCompared);
    if (roles.includes(name)) return undefined;
    byLetters ??= new Map(roles.toReversed().map((role) => [letters(role), role]));
    const same = byLetters.get(letters(name));
    const meant = same ?? (/^[\x20-\x7e]+$/.test(name) ? nearest(name, roles) : undefined);
    return meant === undefined
      ? undefined
      : { message: `Did you mean "${meant}"?`, isCertain: same !== undefined };
  }

  async function personLike(name: string): Promise<Mistake | undefined> {
    const found = await people.search(tenant, name.trim(), maxPeopleSearched);
    const same = found.filter((each) =>
      [each.name, each.email].some((text) => text && letters(text) === letters(name)),
    );
    const [person, ...others] = same.length > 0 ? same : found;
    if (!person || others.length > 0) return undefined;
    const who = person.name ? `, the id of ${person.name}` : '';
    return { message: `Did you mean "${person.userId}"${who}?`, isCertain: same.length > 0 };
  }

  async function examine(list: Mention['list'], name: string): Promise<Mistake | undefined> {
    const problem = await people.whyUnknown(tenant, list, name);
    if (problem === undefined) return undefined;
    // It has already found the name in another case.
    if (problem.endsWith('?')) return { message: problem, isCertain: true };
    const like = await (list === 'roles' ? roleLike(name) : personLike(name));
    return { message: like ? `${problem} ${like.message}` : problem, isCertain: like?.isCertain ?? false };
  }

  return async (list, name) => {
    const key = `${list} ${name}`;
    if (!known.has(key) && known.size < maxNames && idSchema.safeParse(name).success)
      known.set(key, await examine(list, name));
    return known.get(key);
  };
}

/** Once the directory has failed, it warns, asks no more and takes every name to be right. So a hang costs one wait. */
export function untilOutage(checkName: NameCheck, warn: (message: string) => void): NameCheck {
  let isDown = false;
  return async (list, name) => {
    try {
      return isDown ? undefined : await checkName(list, name);
    } catch (error) {
      if (!hasCode(error, 'directory_unavailable')) throw error;
      isDown = true;
      warn(namesUnchecked);
      return undefined;
    }
  };
}

/** A directory that is down keeps no one from publishing for the sake of these. */
export async function checkMentions(mentions: readonly Mention[], checkName: NameCheck): Promise<Finding[]> {
  const findings: Finding[] = [];
  try {
    for (const { list, name, path } of mentions) {
      const mistake = await checkName(list, name);
      if (mistake) findings.push({ ...mistake, path });
    }
  } catch (error) {
    if (!hasCode(error, 'directory_unavailable')) throw error;
    findings.push({ path: [], message: namesUnchecked, isCertain: false });
  }
  return findings;
}
