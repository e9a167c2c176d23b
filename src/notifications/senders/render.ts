import { truncateText } from '../../core/text.ts';
import type { ChannelMessage, RequestDigestItem, StuckWork } from '../channels/digest.ts';
import { type ChannelSettings, defaultTexts, type MessageTexts, type TextName } from '../channels/options.ts';

/** A message in its reader's language. All of it is plain text. */
export interface RenderedMessage {
  locale: string;
  subject: string;
  /** A subject that reveals nothing about any task. */
  untitled: string;
  /** Or requests, whose `url` is empty if the host has given none. */
  tasks: { title: string; facts: string; url: string; link?: { text: string; url: string } }[];
  /** About the tasks that are not listed. */
  more?: string;
  /** Of the task if there is one, or else of the inbox. */
  url: string;
  footer: string;
}

const maxTitleLength = 200;

export function linkTo({ taskUrl, inboxUrl }: ChannelSettings, tenant: string, taskId: string): string {
  if (!taskUrl) return `${inboxUrl}#/inbox/actionable/${taskId}`;
  return new URL(taskUrl({ tenant, taskId }), inboxUrl).href;
}

export function linkToRequest(
  { requestUrl, inboxUrl }: ChannelSettings,
  tenant: string,
  runId: string,
): string {
  if (requestUrl) return new URL(requestUrl({ tenant, runId }), inboxUrl).href;
  return inboxUrl ? `${inboxUrl}#/requests/${runId}` : '';
}

export function renderMessage(
  settings: ChannelSettings,
  tenant: string,
  message: ChannelMessage,
): RenderedMessage {
  const locale = knownLocale(message.locale) ?? 'en';
  const translate = translator(settings.texts, locale);
  const dates = dateFormat(locale, message.timeZone) ?? (dateFormat(locale) as Intl.DateTimeFormat);
  const number = (count: number): string => count.toLocaleString(locale);
  if (message.stuck) return renderStuck(settings, locale, translate, message.stuck);
  const ofTasks = message.tasks.map(({ taskId, kind, title, priority, dueDate, covering, decideUrl }) => ({
    link: decideUrl ? { text: translate('linkInMail'), url: decideUrl } : undefined,
    kind: translate(kind),
    title: oneLine(title),
    url: linkTo(settings, tenant, taskId),
    facts: [
      translate(kind),
      translate('priority', { priority: translate(priority) }),
      dueDate && translate('due', { date: dates.format(new Date(dueDate)) }),
      covering && translate('covering'),
    ]
      .filter(Boolean)
      .join(' · '),
  }));
  const ofRequests = message.requests?.map((request) => ({
    ...describeRequest(translate, request),
    url: linkToRequest(settings, tenant, request.runId),
  }));
  const tasks = ofRequests ?? ofTasks;
  const first = tasks[0] as (typeof tasks)[number];
  const unlisted = message.count - tasks.length;
  const isOne = message.count === 1;
  const subjectOfMany = ofRequests ? 'subjectOfRequests' : 'subjectOfMany';
  const untitled = isOne ? first.kind : translate(subjectOfMany, { count: number(message.count) });
  return {
    locale,
    subject: isOne ? translate('subjectOfOne', first) : untitled,
    untitled,
    tasks,
    more: unlisted > 0 ? translate('more', { count: number(unlisted) }) : undefined,
    url: isOne ? first.url : (settings.inboxUrl ?? first.url),
    footer: `${ofTasks.some(({ link }) => link) ? `${translate('linkWarning')} ` : ''}${translate('footer')}`,
  };
}

function renderStuck(
  { inboxUrl }: ChannelSettings,
  locale: string,
  translate: Translate,
  stuck: StuckWork,
): RenderedMessage {
  const lines: [TextName, number][] = [
    ['stuckTasks', stuck.tasks],
    ['stuckRuns', stuck.runs],
    ['stuckDeadLetters', stuck.deadLetters],
  ];
  const url = inboxUrl ? `${inboxUrl}#/attention` : '';
  const tasks = lines
    .filter(([, count]) => count > 0)
    .map(([name, count]) => ({
      title: translate(name, { count: count.toLocaleString(locale) }),
      facts: '',
      url,
    }));
  const subject = translate('subjectOfStuck');
  return {
    locale,
    subject,
    untitled: subject,
    tasks,
    url,
    footer: translate('footerOfStuck'),
  };
}

function describeRequest(
  translate: Translate,
  { kind, title, outcome, isUnfinished, reason, causedBy, causedByName }: RequestDigestItem,
): Record<'kind' | 'title' | 'facts', string> {
  const news = translate(kind === 'outcome' ? (outcome ?? 'completed') : kind);
  const name = causedByName ?? causedBy;
  const facts = [news, name && translate('by', { name: oneLine(name) }), reason && oneLine(reason)];
  if (isUnfinished) facts.push(translate('unfinished'));
  return { kind: news, title: oneLine(title), facts: facts.filter(Boolean).join(' · ') };
}

export type Translate = (name: TextName, values?: Record<string, string>) => string;

/** Each text comes from the locale, or else its language, or else English. `texts` has lower-case keys. */
export function translator(texts: ReadonlyMap<string, MessageTexts>, locale: string): Translate {
  const tag = locale.toLowerCase();
  const sources = [tag, tag.replace(/-.*/, ''), 'en'].map((key) => texts.get(key));
  return (name, values = {}) =>
    (sources.find((source) => source?.[name] !== undefined)?.[name] ?? defaultTexts[name]).replace(
      /\{(\w+)\}/g,
      (whole, key: string) => (Object.hasOwn(values, key) ? (values[key] as string) : whole),
    );
}

/** Without line breaks, and without the marks that would reverse the direction of the text after it. */
function oneLine(title: string): string {
  const line = title.replace(/[\s\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, ' ').trim();
  return line.length > maxTitleLength ? `${truncateText(line, maxTitleLength)}…` : line;
}

// A wrong locale or time zone in the directory must not stop a message.

export function hasUnknownLocale({ locale, timeZone }: ChannelMessage): boolean {
  return !knownLocale(locale) || (timeZone !== undefined && !dateFormat('en', timeZone));
}

export function knownLocale(given = 'en'): string | undefined {
  try {
    return Intl.getCanonicalLocales(given.trim().replaceAll('_', '-'))[0] as string;
  } catch {
    return undefined;
  }
}

function dateFormat(locale: string, timeZone = 'UTC'): Intl.DateTimeFormat | undefined {
  const date = { year: 'numeric', month: 'short', day: 'numeric' } as const;
  const time = { hour: 'numeric', minute: '2-digit', timeZoneName: 'short' } as const;
  try {
    return new Intl.DateTimeFormat([locale, 'en'], { ...date, ...time, timeZone: timeZone.trim() });
  } catch {
    return undefined;
  }
}
