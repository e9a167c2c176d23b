import { ChevronUp, CircleAlert, TriangleAlert } from 'lucide-react';
import { type ReactNode, useId, useState } from 'react';
import { toneIcons } from '../../common/feedback/notice.tsx';
import { capitalize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import type { DesignIssue } from '../source.ts';
import { describePlace } from './describe-place.ts';
import classes from './problem-bar.module.css';
import type { Check } from './use-check.ts';

interface Props {
  check: Check;
  data: unknown;
  showsLines: boolean;
  onChoose(issue: DesignIssue): void;
}

/** What the check found. It shows the first problem on one line until it is opened, so nothing jumps while people work. */
export function ProblemBar({ check, data, showsLines, onChoose }: Props): ReactNode {
  const { t } = useI18n();
  const listId = useId();
  const [wantsAll, setWantsAll] = useState(false);
  const { issues, summary, tone, isCurrent } = check;
  const isOpen = wantsAll && issues.length > 0;
  const Icon = toneIcons[tone];
  return (
    <section
      className={classes.bar}
      aria-label={t('Problems')}
      aria-busy={check.isSendable && !isCurrent}
      data-open={isOpen}
    >
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a dialog cannot see the text view, and would skip it if no stop followed */}
      <div className={classes.summary} data-tone={tone} role="status" tabIndex={0}>
        <Icon size={16} />
        {summary}
      </div>
      {issues.length > 0 && (
        <>
          <button
            type="button"
            className={classes.toggle}
            aria-expanded={isOpen}
            aria-controls={listId}
            onClick={() => setWantsAll(!isOpen)}
          >
            {isOpen ? t('Show less') : t('Show all')}
            <ChevronUp size={14} />
          </button>
          <ul id={listId} className={classes.list}>
            {(isOpen ? issues : issues.slice(0, 1)).map((issue, index) => {
              const { path, message, isWarning, line } = issue;
              const place = describePlace(t, data, path);
              return (
                // biome-ignore lint/suspicious/noArrayIndexKey: two problems may read the same
                <li key={index}>
                  <button
                    type="button"
                    data-tone={isWarning ? 'warning' : 'danger'}
                    onClick={() => onChoose(issue)}
                  >
                    {isOpen &&
                      (isWarning ? (
                        <TriangleAlert size={14} role="img" aria-label={t('Warning')} />
                      ) : (
                        <CircleAlert size={14} />
                      ))}
                    <span>
                      {line !== undefined && (showsLines || !place) && (
                        <small>{t('Line {line}', { line: String(line) })} </small>
                      )}
                      {place && <b>{place}: </b>}
                      {place ? message : capitalize(message)}
                    </span>
                  </button>
                </li>
              );
            })}
          </ul>
        </>
      )}
    </section>
  );
}
