import type { Pace } from '../core/async.ts';
import { type BatonflowError, formatPath, hasCode } from '../core/errors.ts';
import { toJson } from '../database/codec.ts';
import { type DocumentIssue, locatedError, maxIssues, type Problem, shorten } from '../yaml/problems.ts';
import type { YamlReading } from '../yaml/read.ts';
import { type ApprovalPolicy, problemsOf } from './policy.ts';

/** A problem or a warning of a policy. It has a line and a column, from 1, when the policy came as text. */
export interface PolicyIssue extends DocumentIssue {}

export interface PolicyReading {
  /** A policy only if there are no `problems`. */
  policy: ApprovalPolicy;
  text: string | undefined;
  problems: Problem[];
  /** Adds each one's place, and puts them in the order of the text. */
  locate(problems: readonly Problem[]): PolicyIssue[];
}

/** Reads an object, or YAML or JSON text. Throws `invalid_policy` only if it cannot be read at all. */
export async function readPolicy(given: unknown, pace: Pace): Promise<PolicyReading> {
  try {
    const reading: Omit<YamlReading, 'text'> & { text?: string } =
      typeof given === 'string'
        ? await (await import('../yaml/read.ts')).readYamlPaced(given, pace)
        : { data: toJson(given, 'The policy'), problems: [], locate: () => undefined };
    const { data, text } = reading;
    return {
      policy: data as ApprovalPolicy,
      text,
      problems: [...reading.problems, ...(await pace(() => problemsOf(data, 'policy')))],
      locate: (problems) =>
        problems
          .slice(0, maxIssues)
          .map(({ path, message }) => ({
            path: formatPath(path.map(shorten)),
            message,
            ...reading.locate(path),
          }))
          .sort((one, other) => (one.line ?? 0) - (other.line ?? 0)),
    };
  } catch (error) {
    throw hasCode(error, 'invalid_document', 'unstorable_value') ? invalidPolicy(error.issues) : error;
  }
}

export function invalidPolicy(issues: readonly PolicyIssue[]): BatonflowError {
  return locatedError('invalid_policy', 'The approval policy is not valid', issues);
}
