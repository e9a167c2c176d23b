import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { createJiti } from 'jiti';
import { BatonflowError } from '../core/errors.ts';
import type { Config } from './config.ts';

/** Imports a TypeScript or JavaScript configuration. The engine checks what it holds. */
export async function loadConfig(file: string): Promise<Config> {
  const path = resolve(file);
  if (!existsSync(path)) {
    throw new BatonflowError(
      'invalid_configuration',
      `There is no configuration at ${path}. Create it, or name another with --config.`,
    );
  }
  const jiti = createJiti(import.meta.url, {
    interopDefault: false,

    sourceMaps: true,
  });
  const { default: config } = await jiti.import<{ default?: Config }>(path);
  if (typeof config === 'object' && config !== null) return config;
  throw new BatonflowError(
    'invalid_configuration',
    `${path} has no default export. Write: export default defineConfig({ ... }).`,
  );
}

export interface Storage {
  database?: Config['database'];
  dataDir: string;
}

/** Where every command looks for the database. */
export function storageOf(config: Config, dataDir: string | undefined): Storage {
  return {
    database: config.database || process.env.DATABASE_URL || undefined,
    dataDir: dataDir ?? config.dataDir ?? '.batonflow',
  };
}
