import { domainToASCII } from 'node:url';
import { createTransport } from 'nodemailer';
import { htmlBody, plainBody } from './mail-body.ts';
import type { ChannelSettings } from './options.ts';
import { failure, type Sender } from './sender.ts';
import { word } from './wording.ts';

interface SmtpError {
  code?: string;
  responseCode?: number;
  /** The one that was refused. */
  command?: string;
}

// One mailbox, so that a person's record cannot add recipients.
const mailbox = /^[^\s\p{Cc}@<>,;:"()\\]+@[^\s\p{Cc}@<>,;:"()\\]+$/u;

export function mailSender(
  settings: ChannelSettings,
  { smtp, from }: { smtp: string; from: string },
): Sender {
  const transport = createTransport(withDefaults(smtp));
  const domain = domainToASCII(from.replace(/^.*@|>$/g, '')) || 'batonflow.invalid';
  return async (message, { tenant, messageId, signal }) => {
    if (!mailbox.test(message.to))
      return failure('invalid_address', "The directory's email is not one mail address.", {
        permanent: true,
      });
    const wording = word(settings, tenant, message);
    try {
      await transport.sendMail({
        from,
        to: { name: '', address: message.to },
        messageId: `<${messageId}@${domain}>`,
        // A title that looks like an encoded word would be decoded by the reader's program.
        subject: wording.subject.replaceAll('=?', '= ?'),
        text: plainBody(wording),
        html: htmlBody(wording),
        headers: { 'Auto-Submitted': 'auto-generated', 'X-Auto-Response-Suppress': 'All' },
        signal,
      });
      return undefined;
    } catch (error) {
      // A tenant's operators read this, so it leaves out the server's words and its name.
      const { responseCode, command, code = 'no_answer' } = error as SmtpError;
      if (!responseCode) return failure(code, `The mail server failed (${code}).`, { uncertain: true });
      return failure(`smtp_${responseCode}`, `The mail server answered ${responseCode} (${code}).`, {
        permanent: isFinal(responseCode, command),
      });
    }
  };
}

/** A refused connection, login or sender would strike every mail, and passes once the settings are mended. */
function isFinal(responseCode: number, command: string | undefined): boolean {
  const wantsLogin = responseCode === 530;
  return responseCode >= 500 && !wantsLogin && (command === 'RCPT TO' || command === 'DATA');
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
