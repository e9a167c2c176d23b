import { parseTemplate } from '../expressions/template.ts';
import { nearest } from '../forms/check/spelling.ts';
import { attempt, getOwn, isObject, type JsonObject } from '../forms/json.ts';
import type { DataPath, Problem } from '../yaml/problems.ts';
import { numberMistakes } from './numbers.ts';
import { type ApprovalPolicy, expressionsOf, stagesIn } from './policy.ts';
import { environmentOf, nearPath, planStage, StageError } from './stages.ts';

// What can be published, but is probably not what its author meant.

/** An expression's use of a value, with its root name first. */
interface Read {
  keys: string[];
  at: DataPath;
  stage: string;
}

/** Its cost is the square of this. */
const maxReadsCompared = 200;

/** `earlier` are the policies that this one follows or replaces, the nearest first. */
export function warningsOf(
  policy: ApprovalPolicy,
  earlier: readonly ApprovalPolicy[],
  now: number,
): Problem[] {
  const sample = policy.sample ?? earlier.find((each) => each.sample)?.sample;
  const reads = readsOf(policy);
  const known = earlier.flatMap(readsOf);
  const warnings = reads.flatMap((read) => {
    const message =
      sample && read.keys[0] === 'contextData'
        ? whyNotInSample(read, sample)
        : whyMisspelt(read, reads, known);
    return message ? { path: read.at, message } : [];
  });
  const failures = sample ? failuresOn(policy, sample, now) : [];
  const isNew = ({ path }: Problem): boolean => !warnings.some((each) => String(each.path) === String(path));
  const numbers = stagesIn(policy.stages).flatMap(({ path: at, fields }) =>
    [...expressionsOf(fields)].flatMap(({ text, path }) =>
      numberMistakes(text).map(({ message }) => ({ path: [...at, ...path], message })),
    ),
  );
  const all = [...warnings, ...failures.filter(isNew), ...numbers, ...quorumsOutOfReach(policy)];
  return [...new Map(all.map((each) => [`${each.path} ${each.message}`, each])).values()];
}

function readsOf({ stages }: ApprovalPolicy): Read[] {
  const reads = stagesIn(stages).flatMap(({ path: at, fields }) =>
    [...expressionsOf(fields)].flatMap(({ text, path }) =>
      (attempt(() => parseTemplate(text, ['contextData', 'person', 'requester']).references) ?? []).map(
        (reference) => ({
          keys: [reference.root, ...reference.path],
          at: [...at, ...path],
          stage: String(fields.name),
        }),
      ),
    ),
  );
  return reads.slice(0, maxReadsCompared);
}

function whyNotInSample({ keys }: Read, contextData: JsonObject): string | undefined {
  let value: unknown = { contextData };
  for (const key of keys) {
    // The sample cannot tell what a list or a null holds.
    if (!isObject(value)) return undefined;
    value = getOwn(value, key);
    if (value !== undefined) continue;
    const meant = nearPath(keys, { contextData });
    return `reads ${keys.join('.')}, which the sample does not have. ${meant ? `Did you mean ${meant}?` : 'Check its spelling, or add it to the sample'}`;
  }
  return undefined;
}

/** Of two names that are nearly the same, the suspect is the one that is new, or rarer, or later. */
function whyMisspelt(read: Read, reads: readonly Read[], known: readonly Read[]): string | undefined {
  const likelihoodOf = (keys: readonly string[], depth: number): number => {
    const isSame = (other: Read): boolean =>
      keys.slice(0, depth + 1).every((key, at) => other.keys[at] === key);
    const uses = reads.filter(isSame).length + known.filter(isSame).length;
    const first = reads.findIndex(isSame);
    return uses - (first < 0 ? -1 : first) / (2 * maxReadsCompared);
  };
  for (const other of [...reads, ...known]) {
    const depth = read.keys.findIndex((key, at) => key !== other.keys[at]);
    const [own, theirs] = [read.keys[depth], other.keys[depth]];
    if (depth < 1 || own === undefined || theirs === undefined || !isNear(own, theirs)) continue;
    if (likelihoodOf(read.keys, depth) >= likelihoodOf(other.keys, depth)) continue;
    const source = reads.includes(other) ? `the stage "${other.stage}"` : 'the version in use';
    return `reads ${read.keys.join('.')}, but ${source} reads ${other.keys.slice(0, depth + 1).join('.')}. Check which is spelt right`;
  }
  return undefined;
}

/** Names such as `level1` and `level2` differ on purpose. */
function isNear(one: string, other: string): boolean {
  const isNumbered = one.replace(/\d/g, '') === other.replace(/\d/g, '');
  return !isNumbered && Math.max(one.length, other.length) > 3 && nearest(one, [other]) !== undefined;
}

function failuresOn(policy: ApprovalPolicy, sample: JsonObject, now: number): Problem[] {
  const environment = environmentOf(sample, now);
  return policy.stages.flatMap((_, index) => {
    try {
      planStage(policy, index, environment);
      return [];
    } catch (error) {
      if (!(error instanceof StageError)) throw error;
      const path = ['stages', index, ...(error.field ? [error.field] : [])];
      return { path, message: `would stall a request like the sample. ${error.problem}` };
    }
  });
}

function quorumsOutOfReach({ stages }: ApprovalPolicy): Problem[] {
  return stages.flatMap(({ assignTo: { roles = [], users, requesterManager } = {}, quorum }, index) => {
    if (typeof quorum !== 'number' || typeof users === 'string' || roles.length > 0) return [];
    const named = new Set(users).size + Number(requesterManager === true);
    if (named === 0 || named >= quorum) return [];
    return {
      path: ['stages', index, 'quorum'],
      message: `is ${quorum}, but the stage names only ${named} to ask. Name more people, or lower the number`,
    };
  });
}
