import { hasCode } from '../core/errors.ts';
import { idSchema } from '../core/validation.ts';
import { isTemplate } from '../expressions/template.ts';
import { getOwn, type JsonObject, listOf } from '../forms/json.ts';
import type { Finding, Place } from '../forms/shapes/findings.ts';
import { cut } from '../forms/shapes/wording.ts';
import type { People } from '../people/people.ts';
import { stagesIn } from './policy.ts';

/** Takes a policy or an approval step, and its place. */
export type HeadcountCheck = (approval: unknown, path: Place) => Promise<Finding[]>;

interface Asked {
  fields: JsonObject;
  people: ReadonlySet<string>;
  quorum: number;
}

const maxRoles = 100;
/** A stage with more people than this is taken to have enough. */
const maxPeople = 100;

/**
 * For one check of a definition. It warns of the stages that have too few people today, given that no one decides
 * twice. Roles gain holders, so none of this refuses publishing.
 */
export function createHeadcountCheck(people: People, tenant: string): HeadcountCheck {
  const holders = new Map<string, string[] | undefined>();
  let isDown = false;

  async function holdersOf(role: string): Promise<string[] | undefined> {
    if (!isDown && !holders.has(role) && holders.size < maxRoles) {
      // The check of names reports a directory that is down, and a role that no one has.
      const found = await people.holdersOf(tenant, role).catch((error: unknown) => {
        if (!hasCode(error, 'directory_unavailable')) throw error;
        isDown = true;
        return [];
      });
      const isCounted = found.length > 0 && found.length <= maxPeople;
      holders.set(role, isCounted ? found.map(({ userId }) => userId) : undefined);
    }
    return holders.get(role);
  }

  /** Undefined unless the stage itself names everyone whom it can ask. */
  async function askedBy(fields: JsonObject): Promise<Asked | undefined> {
    const { assignTo, escalate, taskType, quorum = 1 } = fields;
    const [roles, users] = [getOwn(assignTo, 'roles') ?? [], getOwn(assignTo, 'users') ?? []];
    if (escalate || taskType || getOwn(assignTo, 'requesterManager') || typeof quorum !== 'number')
      return undefined;
    if (!areNames(roles) || !areNames(users)) return undefined;
    const found = new Set(users);
    for (const role of roles) {
      const ids = await holdersOf(role);
      if (!ids || found.size > maxPeople) return undefined;
      for (const id of ids) found.add(id);
    }
    for (const id of listOf<string>(fields.exclude)) found.delete(id);
    return found.size > 0 ? { fields, people: found, quorum } : undefined;
  }

  return async (approval, path) => {
    const findings: Finding[] = [];
    const earlier: Asked[] = [];
    const warn = (at: Place, message: string): number =>
      findings.push({ path: [...path, ...at], message, isCertain: false });
    for (const { path: at, fields } of stagesIn(getOwn(approval, 'stages'))) {
      const stage = await askedBy(fields);
      if (!stage) continue;
      const { size } = stage.people;
      const rivals = getOwn(approval, 'distinctApprovers') === false ? [] : rivalsOf(stage, earlier);
      const [rival] = rivals;
      if (stage.quorum > size) {
        // A quorum above the people who are named one by one is found without a directory.
        if (listOf(getOwn(fields.assignTo, 'roles')).length > 0)
          warn(
            [...at, 'quorum'],
            `is ${stage.quorum}, but only ${size} can be asked. Name more people, or lower the number`,
          );
      } else if (rival && rivals.reduce((sum, { quorum }) => sum + quorum, stage.quorum) > size)
        warn(
          [...at, 'assignTo'],
          `has too few people left once "${cut(String(rival.fields.name))}" is decided, since no one decides two stages. Ask someone else as well`,
        );
      earlier.push(stage);
    }
    return findings;
  };
}

/** The earlier stages that only this one's people can decide, and that apply together with it. */
function rivalsOf(stage: Asked, earlier: readonly Asked[]): Asked[] {
  const within = earlier.filter(({ people }) => [...people].every((id) => stage.people.has(id)));
  // Two stages with different conditions may be meant for different requests.
  const conditional = within.find(
    ({ fields }) => fields.when !== undefined && [undefined, fields.when].includes(stage.fields.when),
  );
  return within.filter((each) => each.fields.when === undefined || each === conditional);
}

function areNames(written: unknown): written is string[] {
  return (
    Array.isArray(written) &&
    written.length <= maxPeople &&
    written.every((each) => idSchema.safeParse(each).success && !isTemplate(each))
  );
}
