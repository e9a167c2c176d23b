import { spawnSync } from 'node:child_process';

/** A command that runs another in a network namespace with nothing but loopback, if this machine can. */
export function findLoopbackLauncher(): string[] | undefined {
  const flags = process.getuid?.() === 0 ? ['--net'] : ['--net', '--map-root-user'];
  const parameters = [
    ...flags,
    'sh',
    '-c',
    'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"',
    'sh',
  ];
  return spawnSync('unshare', [...parameters, 'true']).status === 0 ? ['unshare', ...parameters] : undefined;
}
