import { fileURLToPath } from 'node:url';
import { build } from 'vite';

const browser = fileURLToPath(new URL('browser', import.meta.url));

/** Stands in for the product's own build, so that the example starts with one command. */
export async function bundleInto(outDir: string): Promise<void> {
  await build({
    configFile: false,
    root: browser,
    base: '/static/',
    logLevel: 'error',
    build: {
      outDir,
      emptyOutDir: true,
      reportCompressedSize: false,
      rolldownOptions: {
        input: [`${browser}/activities.tsx`, `${browser}/billing.ts`, `${browser}/processes.tsx`],
        output: { entryFileNames: '[name].js' },
      },
    },
  });
}
