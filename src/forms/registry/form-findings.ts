import type { Pace } from '../../core/async.ts';
import type { Form } from '../form.ts';
import type { Finding, Mention } from '../shapes/findings.ts';

/** Looks up the roles and people that a form names. */
export type MentionCheck = (mentions: readonly Mention[]) => Promise<Finding[]>;

/** The mistakes of a valid form. Only checking and publishing look for these, so a stored form may have them. */
export async function findingsOf(form: Form, pace: Pace, checkMentions?: MentionCheck): Promise<Finding[]> {
  const [{ Findings }, { checkFormRules }] = await Promise.all([
    import('../shapes/findings.ts'),
    import('../shapes/form-mistakes.ts'),
  ]);
  const findings = new Findings();
  await pace(() => checkFormRules(form, (path) => path, findings));
  return [...findings.all, ...((await checkMentions?.(findings.mentions)) ?? [])];
}
