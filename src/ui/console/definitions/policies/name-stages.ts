import type { FormIssue } from '../../../../client/resources/definitions.ts';
import type { Translator } from '../../../i18n/i18n.tsx';
import { readYaml } from './policy-text.ts';

/** Puts the stage's name in place of a path such as `stages[1].when`, which counts from zero. */
export async function nameStages(t: Translator, text: string, issues: FormIssue[]): Promise<FormIssue[]> {
  if (issues.length === 0) return issues;
  const policy = (await readYaml(text).catch(() => null)) as { stages?: { name?: unknown }[] } | null;
  return issues.map((issue) => {
    const [, index, field] = /^stages\[(\d+)\](?:\.(.+))?$/.exec(issue.path) ?? [];
    if (index === undefined) return issue;
    const name = policy?.stages?.[Number(index)]?.name;
    const stage =
      typeof name === 'string' && name.trim() !== ''
        ? t('Stage “{name}”', { name })
        : t('Stage {number}', { number: Number(index) + 1 });
    if (field === 'when') return { ...issue, path: t('{stage}, condition:', { stage }) };
    return { ...issue, path: field ? `${stage}, ${field}:` : `${stage}:` };
  });
}
