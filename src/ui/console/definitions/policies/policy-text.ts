import type { StoredPolicy } from '../../../../client/resources/approval-policies.ts';

/** A policy's text. One that was given as an object has JSON, which is harder to read and to edit than YAML. */
export async function policyText({ text, policy }: StoredPolicy): Promise<string> {
  if (!text.startsWith('{')) return text;
  const { overridable: _, ...own } = policy;
  return (await import('yaml')).stringify(own, { lineWidth: 0 });
}
