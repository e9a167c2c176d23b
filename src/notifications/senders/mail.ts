import { domainToASCII } from 'node:url';
import { createTransport } from 'nodemailer';
import type { ChannelSettings } from '../channels/options.ts';
import { type RenderedMessage, renderMessage } from './render.ts';
import { failure, type Sender } from './sender.ts';

interface SmtpError {
  code?: string;
  responseCode?: number;
  response?: string;
  /** The one that was refused. */
  command?: string;
}

// One mailbox, so that a person's record cannot add recipients.
const mailbox = /^[^\s\p{Cc}@<>,;:"()\\]+@[^\s\p{Cc}@<>,;:"()\\]+$/u;

// RFC 3463. Final are a bad recipient, a disabled mailbox, a mail that is too large, and its content.
const enhancedStatus = /(?<![\d.])[45]\.\d{1,3}\.\d{1,3}(?!\.?\d)/;
const finalStatus = /^5\.(1\.[12346]|1\.10|2\.[13]|3\.4|6\.\d+)$/;

export function mailSender(
  settings: ChannelSettings,
  { smtp, from }: { smtp: string; from: string },
): Sender {
  const transport = createTransport(withDefaults(smtp));
  const domain = domainToASCII(from.replace(/^.*@|>$/g, '')) || 'batonflow.invalid';
  return async (message, { tenant, messageId, signal, capture }) => {
    if (!mailbox.test(message.to))
      return failure('invalid_address', "The directory's email is not one mail address.", {
        permanent: true,
      });
    const rendered = renderMessage(settings, tenant, message);
    const content = {
      from,
      // A title that looks like an encoded word would be decoded by the reader's program.
      subject: rendered.subject.replaceAll('=?', '= ?'),
      text: plainBody(rendered),
      html: htmlBody(rendered),
    };
    if (capture) return capture({ channel: 'email', to: message.to, ...content });
    try {
      await transport.sendMail({
        ...content,
        to: { name: '', address: message.to },
        messageId: `<${messageId}@${domain}>`,
        headers: { 'Auto-Submitted': 'auto-generated', 'X-Auto-Response-Suppress': 'All' },
        signal,
      });
      return undefined;
    } catch (error) {
      // A tenant's operators read this, so it leaves out the server's text and its name.
      const { responseCode, response = '', command, code = 'no_answer' } = error as SmtpError;
      if (!responseCode) return failure(code, `The mail server failed (${code}).`, { uncertain: true });
      const status = enhancedStatus.exec(response)?.[0];
      const answer = status ? `${responseCode} ${status}` : responseCode;
      const isOfThisMail = command === 'RCPT TO' || command === 'DATA';
      return failure(`smtp_${responseCode}`, `The mail server answered ${answer} (${code}).`, {
        permanent: isOfThisMail && isFinal(responseCode, status, response),
      });
    }
  };
}

/**
 * Only a fault of the recipient's address or of the mail itself is final. A refused relay or sender, a policy and
 * a quota affect every mail, and pass with time or once the settings are fixed.
 */
function isFinal(responseCode: number, status: string | undefined, response: string): boolean {
  if (status && status !== '5.0.0') return finalStatus.test(status);
  return (
    [501, 550, 551, 553].includes(responseCode) && !/relay|quota|limit|authenticat|sender/i.test(response)
  );
}

function withDefaults(smtp: string): string {
  const url = new URL(smtp);
  const defaults = {
    // The library's own run to minutes, and would outlast the attempt.
    dnsTimeout: 5000,
    connectionTimeout: 10_000,
    greetingTimeout: 10_000,
    socketTimeout: 30_000,
    // Otherwise the password goes in the clear to a server that offers no STARTTLS.
    ...(url.password && { requireTLS: true }),
  };
  for (const [name, value] of Object.entries(defaults))
    if (!url.searchParams.has(name)) url.searchParams.set(name, String(value));
  return url.href;
}

function plainBody({ tasks, more, url, footer }: RenderedMessage): string {
  const blocks = tasks.map(
    ({ title, facts, url, link }) => `${title}\n${facts}\n${url}${link ? `\n${link.text}: ${link.url}` : ''}`,
  );
  if (more) blocks.push(`${more}\n${url}`);
  return `${[...blocks, footer].join('\n\n')}\n`;
}

function htmlBody({ locale, subject, tasks, more, url, footer }: RenderedMessage): string {
  const link = (href: string, text: string): string =>
    href ? `<a href="${escapeHtml(href)}" style="font-weight:600">${escapeHtml(text)}</a>` : escapeHtml(text);
  const quiet = (text: string): string =>
    `<span style="color:#666;font-size:13px">${escapeHtml(text)}</span>`;
  const blocks = tasks.map((task) =>
    [
      link(task.url, task.title),
      quiet(task.facts),
      ...(task.link ? [link(task.link.url, task.link.text)] : []),
    ].join('<br>'),
  );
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
