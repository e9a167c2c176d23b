import { UnstyledButton } from '@mantine/core';
import { memo, type ReactNode, useId, useRef } from 'react';
import type { FormIssue } from '../../../../client/resources/definitions.ts';
import { groupBy } from '../../../../core/collections.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import classes from './editor.module.css';

interface Props {
  label: string;
  text: string;
  issues: FormIssue[];
  /** What is probably a mistake, and does not keep the text from being published. */
  warnings: FormIssue[];
  /** The validation status, shown between the text and its issues. */
  children: ReactNode;
  onChange(text: string): void;
}

/** A textarea with line numbers and marks. Tab leaves it, as it leaves any field. */
export function TextEditor({ label, text, issues, warnings, onChange, children }: Props): ReactNode {
  const { t } = useI18n();
  const statusId = useId();
  const field = useRef<HTMLTextAreaElement>(null);
  const copy = useRef<HTMLDivElement>(null);
  const lines = text.split('\n');
  const byLine = groupBy(issues, ({ line }) => line);
  const warningsByLine = groupBy(warnings, ({ line }) => line);

  function jumpTo({ line = 1, column = 1 }: FormIssue): void {
    const offset = lines.slice(0, line - 1).reduce((sum, { length }) => sum + length + 1, column - 1);
    field.current?.focus({ preventScroll: true });
    field.current?.setSelectionRange(offset, offset + wordAt(text, offset).trimEnd().length);
    copy.current?.children[line - 1]?.scrollIntoView({ block: 'center' });
  }

  return (
    <>
      <div className={classes.frame}>
        <div className={classes.sheet}>
          <div ref={copy} aria-hidden>
            {lines.map((line, index) => (
              <Line
                // biome-ignore lint/suspicious/noArrayIndexKey: a line is known by its number
                key={index}
                text={line}
                issues={byLine.get(index + 1) ?? warningsByLine.get(index + 1)}
                isWarning={!byLine.has(index + 1)}
              />
            ))}
          </div>
          <textarea
            ref={field}
            aria-label={label}
            aria-invalid={issues.length > 0}
            aria-describedby={statusId}
            placeholder={t('Type or paste YAML or JSON')}
            spellCheck={false}
            autoCapitalize="off"
            autoCorrect="off"
            value={text}
            onChange={(event) => onChange(event.currentTarget.value)}
          />
        </div>
      </div>
      <div id={statusId} role="status">
        {children}
      </div>
      <IssueList label={t('Problems')} issues={issues} onChoose={jumpTo} />
      <IssueList label={t('Warnings')} issues={warnings} isWarning onChoose={jumpTo} />
    </>
  );
}

interface IssueListProps {
  label: string;
  issues: FormIssue[];
  isWarning?: boolean;
  onChoose(issue: FormIssue): void;
}

function IssueList({ label, issues, isWarning, onChoose }: IssueListProps): ReactNode {
  const { t } = useI18n();
  if (issues.length === 0) return null;
  return (
    <ul className={classes.issues} aria-label={label} data-warning={isWarning}>
      {issues.map((issue, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: issues have no identity and no state
        <li key={index}>
          <UnstyledButton onClick={() => onChoose(issue)}>
            {issue.line && (
              <b>{t('Line {line}, column {column}', { line: issue.line, column: issue.column ?? 1 })}</b>
            )}{' '}
            <code>{issue.path}</code> {issue.message}
          </UnstyledButton>
        </li>
      ))}
    </ul>
  );
}

interface LineProps {
  text: string;
  issues: FormIssue[] | undefined;
  isWarning: boolean;
}

const Line = memo(({ text, issues = [], isWarning }: LineProps): ReactNode => {
  const pieces: ReactNode[] = [];
  let position = 0;
  // An issue past the end of a line is marked on its last character.
  const starts = new Set(issues.map(({ column = 1 }) => Math.max(0, Math.min(column, text.length) - 1)));
  for (const start of [...starts].sort((one, other) => one - other)) {
    if (start < position) continue;
    const word = wordAt(text, start);
    pieces.push(text.slice(position, start), <mark key={start}>{word}</mark>);
    position = start + word.length;
  }
  return (
    <div className={classes.line} data-warning={isWarning}>
      {pieces}
      {text.slice(position)}
    </div>
  );
});

function wordAt(text: string, offset: number): string {
  return /^.?[^\s,]*/.exec(text.slice(offset, offset + 200))?.[0] ?? '';
}
