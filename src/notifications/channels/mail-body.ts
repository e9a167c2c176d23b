import type { Wording } from './wording.ts';

export function plainBody({ tasks, more, url, footer }: Wording): string {
  const blocks = tasks.map((task) => `${task.title}\n${task.facts}\n${task.url}`);
  if (more) blocks.push(`${more}\n${url}`);
  return `${[...blocks, footer].join('\n\n')}\n`;
}

export function htmlBody({ locale, subject, tasks, more, url, footer }: Wording): string {
  const link = (href: string, text: string): string =>
    `<a href="${escapeHtml(href)}" style="font-weight:600">${escapeHtml(text)}</a>`;
  const quiet = (text: string): string =>
    `<span style="color:#666;font-size:13px">${escapeHtml(text)}</span>`;
  const blocks = tasks.map((task) => `${link(task.url, task.title)}<br>${quiet(task.facts)}`);
  if (more) blocks.push(link(url, more));
  return `<!doctype html>
<html lang="${escapeHtml(locale)}"><head><meta charset="utf-8"><title>${escapeHtml(subject)}</title></head>
<body style="font:15px/1.5 system-ui,sans-serif;max-width:600px">
${[...blocks, quiet(footer)].map((block) => `<p dir="auto">${block}</p>`).join('\n')}
</body></html>`;
}

function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
