import { useMemo } from 'react';
import { limits } from '../../../core/limits.ts';
import type { DocumentIssue } from '../../../yaml/problems.ts';
import { parsePath } from '../../../yaml/problems.ts';
import { errorMessage } from '../../common/feedback/notice.tsx';
import type { Tone } from '../../common/feedback/tag.tsx';
import { type Translator, useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import { checkDefinition, type DefinitionKind } from '../publishing/definitions.ts';
import { useServerCheck } from '../server-check.ts';
import type { DesignIssue } from '../source.ts';
import { translateProblem } from '../translate-problem.ts';

export interface Check {
  /** Problems come before warnings. They belong to an earlier text unless `isCurrent`. */
  issues: DesignIssue[];
  isCurrent: boolean;
  /** False if the text is empty, too large or garbled. */
  isSendable: boolean;
  summary: string;
  tone: Tone;
}

/** What a decoder leaves in place of bytes that are not UTF-8. */
const lostCharacter = '\uFFFD';

/** Why a text or a file's content cannot be used at all. */
export function refusalOf(t: Translator, bytes: number, text = ''): string | undefined {
  if (bytes > limits.maxPayloadBytes)
    return t('The text is larger than 1 MB, which is the most that can be published.');
  return text.includes(lostCharacter)
    ? t('Some characters could not be read. Save the file as UTF-8, and choose it again.')
    : undefined;
}

/** Has the server check the text whenever typing pauses. */
export function useCheck(kind: DefinitionKind, text: string): Check {
  const { t } = useI18n();
  const { client } = useSession();
  const refusal = useMemo(() => refusalOf(t, new TextEncoder().encode(text).length, text), [t, text]);
  const isSendable = refusal === undefined && text.trim() !== '';
  const { result, isCurrent, error } = useServerCheck(
    `design ${kind}`,
    isSendable ? text : undefined,
    (typed) => checkDefinition(client, kind, typed),
  );
  const issues = useMemo(() => {
    const read = (found: DocumentIssue[] = [], isWarning = false): DesignIssue[] =>
      found.map((issue) => ({
        ...issue,
        path: parsePath(issue.path),
        message: translateProblem(t, issue.message),
        isWarning,
      }));
    return [...read(result?.issues), ...read(result?.warnings, true)];
  }, [t, result]);

  function summarize(): [string, Tone] {
    if (refusal) return [refusal, 'danger'];
    if (!isSendable)
      return [t('It is checked as you work. Nothing changes for anyone until you publish.'), 'neutral'];
    if (error) return [errorMessage(t, error), 'danger'];
    const problems = issues.filter(({ isWarning }) => !isWarning).length;
    // Problems stay in sight while they are being corrected, but only a current check may say that there are none.
    if (problems > 0) return [t.count(problems, '{count} problem', '{count} problems'), 'danger'];
    if (issues.length > 0) return [t.count(issues.length, '{count} warning', '{count} warnings'), 'warning'];
    return isCurrent ? [t('No problems found.'), 'success'] : [t('Checking…'), 'neutral'];
  }

  const [summary, tone] = summarize();
  return { issues, isCurrent, isSendable, summary, tone };
}
