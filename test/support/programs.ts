import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** The first of the programs that is in one of `directories` or on the PATH. */
export function findProgram(names: string[], directories: string[] = []): string | undefined {
  const searched = [...directories, ...(process.env.PATH ?? '').split(delimiter)];
  return names.flatMap((name) => searched.map((directory) => join(directory, name))).find(existsSync);
}

/** Debian keeps the server's programs off the PATH. */
export function postgresDirectories(): string[] {
  const debian = '/usr/lib/postgresql';
  const versions = existsSync(debian) ? readdirSync(debian).sort((a, b) => Number(b) - Number(a)) : [];
  return versions.map((version) => join(debian, version, 'bin'));
}

export function findPostgresProgram(name: string): string | undefined {
  return findProgram([name], postgresDirectories());
}
