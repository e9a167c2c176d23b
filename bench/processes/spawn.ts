import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename, dirname } from 'node:path';
import { fileURLToPath } from 'node:url';

export interface Child {
  /** Its next message. Rejects if it ends first. */
  answer<Answer>(): Promise<Answer>;
  send(message: string): void;
  /** Lets it exit by itself, or with a signal makes it, and waits until it has. */
  end(signal?: NodeJS.Signals): Promise<void>;
}

export interface SpawnOptions {
  /** A command that is given Node's command line to run. */
  launcher?: string[];
  nodeOptions?: string[];
  signal?: AbortSignal;
}

const hungAfterMs = 15 * 60_000;

/** Runs a built script, which finds `input` with `readInput`. */
export function spawnScript(script: URL, input: unknown, options: SpawnOptions = {}): Child {
  const { launcher = [], nodeOptions = [], signal } = options;
  const path = fileURLToPath(script);
  const [command, ...rest] = [...launcher, process.execPath, '--expose-gc', ...nodeOptions, path];
  const child = spawn(command as string, rest, {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    env: { ...process.env, BENCH_INPUT: JSON.stringify(input) },
    signal,
    timeout: hungAfterMs,
  });
  const ended = new Promise<void>((resolve) =>
    child.on('exit', () => resolve()).on('error', () => resolve()),
  );
  return {
    async answer<Answer>() {
      const message = await Promise.race([once(child, 'message'), ended]);
      if (!message) throw new Error(`${path} ended without an answer.`);
      return message[0] as Answer;
    },
    send: (message) => void child.send(message),
    async end(withSignal) {
      if (withSignal) child.kill(withSignal);
      else if (child.connected) child.disconnect();
      await ended;
    },
  };
}

/** Node's options for a CPU profile at `path` plus `ending`. None without a path. */
export function profiling(path: string | undefined, ending = ''): string[] {
  if (!path) return [];
  const name = `${basename(path)}${ending}.cpuprofile`;
  return ['--cpu-prof', `--cpu-prof-dir=${dirname(path)}`, `--cpu-prof-name=${name}`];
}

/** For the script. It also makes sure that the script ends with its parent, and runs its exit handlers. */
export function readInput<Input>(): Input {
  for (const event of ['disconnect', 'SIGINT', 'SIGTERM']) process.on(event, () => process.exit());
  return JSON.parse(process.env.BENCH_INPUT as string);
}
