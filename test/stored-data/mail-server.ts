import { once } from 'node:events';
import { simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';

/** Keeps each mail. It needs no test runner, since `make.ts` has none. */
export async function startMailServer() {
  const received = [];
  const server = new SMTPServer({
    disabledCommands: ['STARTTLS', 'AUTH'],
    disableReverseLookup: true,
    closeTimeout: 1,
    async onData(stream, _session, done) {
      const { to, subject, text } = await simpleParser(stream);
      received.push({ to: to.text, subject, text });
      done();
    },
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const smtp = `smtp://127.0.0.1:${server.server.address().port}`;
  return { smtp, received, close: () => void server.close() };
}
