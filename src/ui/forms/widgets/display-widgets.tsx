import type { WidgetProps } from '@rjsf/utils';
import type { ReactNode } from 'react';
import { nameOfChoice } from '../../../forms/decision.ts';
import { Notice } from '../../common/feedback/notice.tsx';
import type { Tone } from '../../common/feedback/tag.tsx';
import { moneyOf } from '../../common/values/money.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useField, useForm } from '../contexts.ts';
import { fieldAt } from '../model/fields.ts';
import { SafeLink, SafeMarkdown } from './safe-markdown.tsx';
import classes from './widgets.module.css';

const tones = new Map<unknown, Tone>([
  ['neutral', 'neutral'],
  ['success', 'success'],
  ['warning', 'warning'],
  ['danger', 'danger'],
  ['error', 'danger'],
]);

function useText({ options, value }: WidgetProps): string {
  const { t, format } = useI18n();
  const textOf = (shown: unknown): string => {
    if (Array.isArray(shown)) return format.list(shown.map(textOf));
    if (typeof shown === 'boolean') return shown ? t('Yes') : t('No');
    if (typeof shown !== 'number') return typeof shown === 'string' ? shown : '';
    return options.currency ? moneyOf(options.currency, format.locale).format(shown) : format.number(shown);
  };
  const field = fieldAt(useForm().form, useField().path);
  return textOf(options.text ?? nameOfChoice(field, value) ?? value);
}

export function AlertWidget(props: WidgetProps): ReactNode {
  const text = useText(props);
  const { title } = useField();
  if (!text) return null;
  return (
    <Notice tone={tones.get(props.options.tone ?? props.options.alertType) ?? 'accent'}>
      {title && <div className={classes.heading}>{title}</div>}
      <div className={classes.text}>{text}</div>
    </Notice>
  );
}

export function HighlightWidget(props: WidgetProps): ReactNode {
  const text = useText(props);
  return text && <div className={classes.highlight}>{text}</div>;
}

export function LinkWidget({ options, value }: WidgetProps): ReactNode {
  const { href = value, label, text } = options as Record<string, unknown>;
  const linkText = [label, text, href].find((each) => typeof each === 'string' && each !== '') as string;
  return (
    <div className={classes.text}>
      <SafeLink href={href ?? text}>{linkText}</SafeLink>
    </div>
  );
}

/** Unlike `link`, it also takes a path on the page's own site, such as `/settings`. */
export function ButtonLinkWidget({ options, value }: WidgetProps): ReactNode {
  const { t } = useI18n();
  const { href = value, buttonText, label } = options as Record<string, unknown>;
  if (typeof href !== 'string' || href === '') return null;
  const own =
    href.startsWith('/') && URL.canParse(href, location.href) ? new URL(href, location.href) : undefined;
  return (
    <div className={`${classes.text} ${classes.buttonLink}`}>
      <SafeLink href={own?.origin === location.origin ? own.href : href}>
        {String(buttonText || label || t('Open'))}
      </SafeLink>
    </div>
  );
}

export function MarkdownWidget(props: WidgetProps): ReactNode {
  const text = useText(props);
  return (
    <div className={classes.text}>
      <SafeMarkdown text={text} />
    </div>
  );
}
