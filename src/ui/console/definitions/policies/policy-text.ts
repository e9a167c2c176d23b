import type { StoredPolicy } from '../../../../client/resources/approval-policies.ts';

/** A policy's text. One that was given as an object has JSON, which is harder to read and to edit than YAML. */
export async function policyText({ text, policy }: StoredPolicy): Promise<string> {
  if (!text.startsWith('{')) return text;
  const { overridable: _, ...own } = policy;
  return (await import('yaml')).stringify(own, { lineWidth: 0 });
}

/** The policy's own sample, or else the names of the values that it reads, to be filled in. */
export async function sampleText({ policy }: StoredPolicy): Promise<string> {
  if (policy.sample) return (await import('yaml')).stringify(policy.sample);
  const names = Array.from(JSON.stringify(policy.stages).matchAll(/contextData\.(\w+)/g), ([, name]) => name);
  return Array.from(new Set(names), (name) => `${name}: \n`).join('');
}

/** Throws if the text is not YAML. */
export async function readYaml(text: string): Promise<unknown> {
  return (await import('yaml')).parse(text, { logLevel: 'error' });
}
