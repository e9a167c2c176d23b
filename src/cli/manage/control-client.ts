import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect, type Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { deserialize, serialize } from 'node:v8';
import { CommandError, exitCodes } from '../command.ts';
import { withAddress } from './control-address.ts';
import type { Answer } from './host.ts';

/** The HTTP status says what the body is. Values travel in V8's format, which keeps dates and `undefined`. */
export const replies = { value: 200, stream: 206, failure: 400 } as const;

/** Has the process that holds the embedded database answer. */
export function askHolder(dataDir: string): Answer {
  const lost = (cause: unknown): never => {
    throw new CommandError(
      exitCodes.unavailable,
      `The process that holds ${dataDir} broke off its answer, so look whether the command took effect before you repeat it.`,
      { cause },
    );
  };
  async function* chunksOf(response: IncomingMessage): AsyncGenerator<Uint8Array> {
    try {
      yield* response;
    } catch (error) {
      lost(error);
    }
  }
  return async (call) => {
    const socket = await connectTo(dataDir);
    const sent = request({ method: 'POST', createConnection: () => socket }).end(serialize(call));
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      sent.on('response', resolve).on('error', reject);
    }).catch(lost);
    if (response.statusCode === replies.stream) return chunksOf(response);
    const body = deserialize(await buffer(chunksOf(response)));
    if (response.statusCode === replies.value) return body;
    throw Object.assign(new CommandError(body.exitCode, body.message), { code: body.code });
  };
}

async function connectTo(dataDir: string): Promise<Socket> {
  try {
    return await withAddress(dataDir, async (path) => {
      const socket = connect(path);
      await once(socket, 'connect');
      return socket;
    });
  } catch (cause) {
    throw new CommandError(
      exitCodes.unavailable,
      (cause as NodeJS.ErrnoException).code === 'EACCES'
        ? `The embedded database in ${dataDir} is held by another user's process, so run this command as that user.`
        : `The embedded database in ${dataDir} is held by a program that takes no commands, as batonflow dev, ` +
            'serve and worker do once they have started, so stop that program and try again.',
      { cause },
    );
  }
}
