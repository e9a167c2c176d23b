import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';
import { lateLibraries } from './build/late-libraries.ts';
import { ownWidgets } from './build/own-widgets.ts';
import { packFiles } from './build/pack-files.ts';
import { usedMantineStyles } from './build/used-mantine-styles.ts';

export default defineConfig({
  root: 'src/ui',
  // A host may mount the page under any path.
  base: './',
  plugins: [
    react(),
    lateLibraries(),
    ownWidgets(),
    packFiles({ withBrotli: /^assets\/(react|inbox|task|answer|popups)-[\w-]{8}\./ }),
  ],
  css: { postcss: { plugins: [usedMantineStyles()] } },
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
            // Otherwise each lazy screen cuts what it shares with the inbox into more files, which compress worse.
            { name: 'inbox', tags: ['$initial'] },
            // What the popups share with a task's form, so that they do not need it.
            {
              name: 'inbox',
              test: /[\\/](DirectionProvider|RadioIcon|use-submit-guard|icons[\\/]check)\.\w+$/,
            },
            // Each takes what it imports, so that an open task is two scripts. The popups share the text helpers too.
            { name: 'task', test: /(task[\\/]task-detail\.tsx|core[\\/]text\.ts)$/ },
            { name: 'answer', test: /answer[\\/]answer-form\.tsx$/ },
            // What opens over the list comes in one script, once the page is quiet.
            { name: 'popups', test: /(-menu-popup|filter-fields|shortcut-sheet)\.tsx$/ },
            { name: 'icons', test: /node_modules[\\/]lucide-react/ },
          ],
        },
      },
    },
  },
});
