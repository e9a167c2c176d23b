import { createHash } from 'node:crypto';
import { html, raw } from 'hono/html';
import type { FieldIssue } from '../../core/errors.ts';
import { rootFieldOf } from '../../forms/field.ts';
import type { DecisionLink, Wording } from '../../links/links.ts';
import type { Task } from '../../tasks/task.ts';
import type { Input, PlainForm } from './inputs.ts';
import { type Html, row, titleOf, ValueWriter } from './values.ts';

// These pages load nothing and run no script, so the token in their address has nowhere to go.

const style = `
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; background: #fff; color: #1a1d23;
  --quiet: #565d6b; --line: #d9dce3; --accent: #1f55c9; --on-accent: #fff; --bad: #b3261e }
@media (prefers-color-scheme: dark) { :root { background: #15171c; color: #eceef2;
  --quiet: #a6adba; --line: #3a3f4a; --accent: #8fb2ff; --on-accent: #10131a; --bad: #ff9d94 } }
* { box-sizing: border-box }
body { margin: 0 }
main { max-width: 36rem; margin: 0 auto; padding: 2rem 1.25rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem; line-height: 1.25; margin: 0 0 0.5rem }
h2 { font-size: 1.1rem; margin: 2rem 0 0.5rem }
p, dd span, li span { white-space: pre-line }
p { margin: 0.5rem 0 }
a { color: var(--accent) }
dl, dd, ol { margin: 0 }
ol { padding-inline-start: 1.5rem }
li + li { margin-top: 0.5rem }
dt, .quiet { color: var(--quiet) }
.row { display: grid; grid-template-columns: 2fr 3fr; gap: 1rem }
main > dl > div { padding: 0.5rem 0; border-top: 1px solid var(--line) }
.nested > dd > dl { padding-inline-start: 1rem }
label { display: block; margin: 1rem 0 0.25rem; font-weight: 600 }
label .quiet { font-weight: 400 }
input, select, textarea, button { font: inherit; color: inherit; background: Canvas; min-height: 2.75rem; padding: 0.5rem 0.75rem;
  border: 1px solid var(--quiet); border-radius: 0.5rem }
input, select, textarea { width: 100% }
[aria-invalid=true] { border: 2px solid var(--bad) }
:focus-visible { outline: 3px solid var(--accent); outline-offset: 2px }
.buttons { display: flex; flex-wrap: wrap; gap: 0.75rem; margin: 1.5rem 0 }
button { flex: 1 1 8rem; font-weight: 600; cursor: pointer }
.main { background: var(--accent); color: var(--on-accent); border-color: var(--accent) }
.error { color: var(--bad) }
[role=alert] { border: 2px solid var(--bad); border-radius: 0.5rem; padding: 0.25rem 1rem; margin: 1rem 0 }
[role=alert] ul { margin: 0.5rem 0; padding-inline-start: 1.25rem }`;

const headers = {
  'content-type': 'text/html; charset=utf-8',
  'content-security-policy': `default-src 'none'; style-src 'sha256-${createHash('sha256').update(style).digest('base64')}'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'`,
  'referrer-policy': 'no-referrer',
  'x-robots-tag': 'noindex, nofollow',
};

const rightToLeft = /^(ar|ckb|dv|fa|he|ps|ur|yi)(-|$)/;

async function page({ locale }: Wording, status: number, heading: string, body: Html): Promise<Response> {
  const text = await html`<!doctype html>
<html lang="${locale}" dir="${rightToLeft.test(locale) ? 'rtl' : 'ltr'}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>${heading}</title>
<style>${raw(style)}</style>
<main><h1 dir="auto">${heading}</h1>${body}</main>
</html>`;
  return new Response(String(text), { status, headers });
}

function inboxLink({ translate }: Wording, taskUrl: string | undefined): Html {
  return taskUrl ? html`<p><a href="${taskUrl}" rel="noreferrer">${translate('linkOpenInbox')}</a></p>` : '';
}

export function messagePage(
  { wording, taskUrl }: Pick<DecisionLink, 'wording' | 'taskUrl'>,
  status: number,
  heading: string,
  ...texts: string[]
): Promise<Response> {
  const paragraphs = texts.map((text) => html`<p dir="auto">${text}</p>`);
  return page(wording, status, heading, html`${paragraphs}${inboxLink(wording, taskUrl)}`);
}

/** An answer that was not taken. Without issues it may be sent again as it is. */
interface Attempt {
  posted: URLSearchParams;
  issues: FieldIssue[];
}

interface Shown {
  link: DecisionLink;
  token: string;
  task: Task;
  /** `other` is whom the reader stands in for. */
  names: Record<'self' | 'requester' | 'other', string | undefined>;
  form: PlainForm;
}

export function taskPage(shown: Shown, attempt?: Attempt): Promise<Response> {
  const { link, task, names, form } = shown;
  const { wording } = link;
  const { translate, locale, timeZone } = wording;
  const values = new ValueWriter(wording);
  const described = task.contextForm && rootFieldOf({ ...task.contextForm, defaultValues: {} });
  const context =
    Object.keys(task.contextData).length > 0 && values.write(task.contextData, described, task.contextLabels);
  const fixed = form.fixed.map(({ field, value }) =>
    row(titleOf(field, String(field.path[0])), values.write(value, field), value),
  );
  const date = task.dueDate?.toLocaleString(locale, { dateStyle: 'medium', timeStyle: 'short', timeZone });
  const isPartial = values.isCut || form.omits === 'optional';
  const facts = [
    names.requester && translate('linkRequester', { name: names.requester }),
    date && translate('due', { date }),
  ];
  const body = html`<p class="quiet">${facts.filter(Boolean).join(' · ')}</p>
${task.edition > 1 || task.round > 1 ? html`<p><strong>${translate('linkRevised')}</strong></p>` : ''}
${attempt ? problems(shown, attempt) : ''}
${task.description ? html`<p dir="auto">${task.description}</p>` : ''}
${context || fixed.length > 0 ? html`<h2>${translate('linkDetails')}</h2>` : ''}
${context || ''}${fixed.length > 0 ? html`<dl>${fixed}</dl>` : ''}
${isPartial ? html`<p><strong>${translate('linkPartial')}</strong></p>` : ''}
<h2>${translate('linkAnswer')}</h2>
${form.omits === 'required' ? html`<p>${translate('linkNeedsInbox')}</p>` : answerForm(shown, attempt)}
${inboxLink(wording, link.taskUrl)}`;
  const status = attempt ? (attempt.issues.length > 0 ? 422 : 503) : 200;
  return page(wording, status, task.title, body);
}

function messageOf({ translate }: Wording, { message }: FieldIssue): string {
  return message === 'is required' ? translate('linkFillIn') : message;
}

function problems({ link: { wording }, form }: Shown, { issues }: Attempt): Html {
  const { translate } = wording;
  if (issues.length === 0)
    return html`<div role="alert"><p><strong>${translate('linkUnavailable')}</strong></p><p>${translate('linkRetry')}</p></div>`;
  const items = issues.map((issue) => {
    const input = form.inputs.find(({ name }) => name === issue.path);
    const name = input ? html`<a href="#${input.key}">${input.label}</a>` : titleOf(undefined, issue.path);
    return html`<li>${name}${issue.path ? ': ' : ''}${messageOf(wording, issue)}</li>`;
  });
  return html`<div role="alert"><p>${translate('linkInvalid')}</p><ul>${items}</ul></div>`;
}

function answerForm(
  { link, token, names, form: { inputs, decision } }: Shown,
  attempt: Attempt | undefined,
): Html {
  const { translate } = link.wording;
  const { self: name = '', other = '' } = names;
  const buttons = decision?.choices.map(
    ({ label, isApproving }, index) =>
      html`<button name="${decision.key}" value="${index}" class="${isApproving ? 'main' : ''}">${label}</button>`,
  );
  // The action drops the token from the address. The disabled button keeps Enter in a field from deciding.
  return html`<form method="post" action="?">
<button disabled hidden></button>
<input type="hidden" name="token" value="${token}">
<p class="quiet">${translate(other ? 'linkAsFor' : 'linkAs', { name, other })}</p>
${inputs.map((input) => control(link.wording, input, attempt))}
<div class="buttons">${buttons ?? html`<button class="main">${translate('linkSend')}</button>`}</div>
</form>`;
}

function control(wording: Wording, input: Input, attempt: Attempt | undefined): Html {
  const { key, label, help, kind, choices, isRequired } = input;
  const value = attempt?.posted.get(key) ?? input.initial;
  const issue = attempt?.issues.find(({ path }) => path === input.name);
  const common = html`id="${key}" name="${key}" aria-describedby="${key}-notes" aria-required="${String(isRequired)}" aria-invalid="${String(!!issue)}"`;
  const options = choices.map(
    (choice, index) =>
      html`<option value="${index}" ${String(index) === value ? 'selected' : ''}>${choice.label}</option>`,
  );
  const controls = {
    choice: html`<select ${common}><option></option>${options}</select>`,
    textarea: html`<textarea ${common} rows="3" dir="auto">${value}</textarea>`,
    number: html`<input ${common} type="number" step="any" value="${value}">`,
    date: html`<input ${common} type="date" value="${value}">`,
    text: html`<input ${common} dir="auto" value="${value}">`,
  };
  return html`<label for="${key}">${label}${isRequired ? html` <span class="quiet">(${wording.translate('linkRequired')})</span>` : ''}</label>
${controls[kind]}
<div id="${key}-notes">${help ? html`<p class="quiet">${help}</p>` : ''}${issue ? html`<p class="error">${messageOf(wording, issue)}</p>` : ''}</div>`;
}
