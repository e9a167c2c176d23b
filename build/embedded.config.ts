import { fileURLToPath } from 'node:url';
import react from '@vitejs/plugin-react';
import { defineConfig, type EnvironmentOptions, esmExternalRequirePlugin, perEnvironmentPlugin } from 'vite';
import { packFiles } from './pack-files.ts';
import { shadowMantine } from './shadow-mantine.ts';
import { shadowStyles } from './shadow-styles.ts';

// `batonflow/element` bundles React. `batonflow/react` uses the host's.

function library(name: string, entry: string): EnvironmentOptions {
  const usesHostsReact = name === 'react';
  return {
    consumer: 'client',
    build: {
      outDir: `dist/${name}`,
      lib: { entry: { [name]: `src/ui/embedded/${entry}` }, formats: ['es'] },
      reportCompressedSize: false,
      rolldownOptions: {
        // As in vite.config.ts.
        external: ['@rjsf/validator-ajv8'],
        treeshake: { moduleSideEffects: [{ external: true, sideEffects: false }] },
        checks: { moduleLevelDirective: false },
        plugins: usesHostsReact ? [esmExternalRequirePlugin({ external: [/^react(-dom)?(\/|$)/] })] : [],
        output: {
          minify: true,
          postBanner: ({ isEntry }) => (isEntry && usesHostsReact ? '"use client";' : ''),
        },
      },
    },
  };
}

// The viewer of /v1/docs is served beside the element's scripts.
const extraFiles = { 'api-reference.js': fileURLToPath(import.meta.resolve('rapidoc')) };

export default defineConfig({
  mode: 'production',
  publicDir: false,
  define: { 'process.env.NODE_ENV': '"production"' },
  // A host's React may be a production build, whatever NODE_ENV is here.
  oxc: { jsx: { development: false } },
  plugins: [
    react(),
    shadowMantine(),
    perEnvironmentPlugin('styles', shadowStyles),
    perEnvironmentPlugin('packing', ({ name }) => name === 'element' && packFiles({ extraFiles })),
  ],
  environments: { element: library('element', 'element.ts'), react: library('react', 'react.tsx') },
  builder: {
    async buildApp({ build, environments }) {
      const libraries = Object.values(environments).filter(({ config }) => config.build.lib);
      await Promise.all(libraries.map((environment) => build(environment)));
    },
  },
});
