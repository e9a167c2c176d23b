import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';
import { packFiles } from './build/pack-files.ts';

export default defineConfig({
  root: 'src/ui',
  // A host may mount the page under any path.
  base: './',
  plugins: [react(), packFiles()],
  build: {
    outDir: '../../dist/ui',
    emptyOutDir: true,
    reportCompressedSize: false,
    rolldownOptions: {
      // Only a test helper of @rjsf/core imports this validator, which needs eval. Both are left out.
      external: ['@rjsf/validator-ajv8'],
      treeshake: { moduleSideEffects: [{ external: true, sideEffects: false }] },
      // A dependency has a directive for React's compiler, which means nothing once it is built.
      checks: { moduleLevelDirective: false },
      output: {
        codeSplitting: {
          groups: [
            { name: 'react', test: /node_modules[\\/]react(-dom)?[\\/]/ },
            { name: 're2js', test: /node_modules[\\/]re2js/ },
            // Otherwise each lazy screen cuts what it shares with the inbox into more files, which compress worse.
            { name: 'inbox', tags: ['$initial'] },
            { name: 'icons', test: /node_modules[\\/]lucide-react/ },
          ],
        },
      },
    },
  },
});
