import { constants } from 'node:os';

// Under npx or npm, one Ctrl-C arrives twice: from the terminal, and passed on by the parent.
const echoMs = 250;

/** Resolves at the first SIGINT or SIGTERM. A second ends the process at once. */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    let firstAt: number | undefined;
    const onSignal = (signal: NodeJS.Signals): void => {
      firstAt ??= performance.now();
      if (performance.now() - firstAt > echoMs) process.exit(128 + constants.signals[signal]);
      resolve(signal);
    };
    process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  });
}
