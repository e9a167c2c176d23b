import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { normalizePath, type Plugin } from 'vite';

const source = (path: string): string =>
  normalizePath(fileURLToPath(new URL(`../src/${path}`, import.meta.url)));

const standIns = source('ui/forms/late/stand-ins.ts');
const providers = ['patterns', 'markdown', 'pickers'].map((name) => source(`ui/forms/late/${name}.ts`));
const answerForm = source('ui/answer/answer-form.tsx');

/**
 * Keeps the code for patterns, Markdown and pickers out of a task's form, which loads each if it needs it. Whatever
 * imports one gets its stand-in. Every other script that builds on the form's code loads them all before it runs.
 */
export function lateLibraries(): Plugin {
  return {
    name: 'late-libraries',
    enforce: 'pre',
    resolveId: {
      filter: { id: /^(re2js|markdown-to-jsx\/react|.*\/picker-widgets\.ts)$/ },
      handler: (_, importer = '') => (providers.includes(importer) ? null : standIns),
    },
    renderChunk(code, { name, imports, facadeModuleId }, _, { chunks }) {
      const fileOf = (id: string): string =>
        Object.values(chunks).find(({ moduleIds }) => moduleIds.includes(id))?.fileName ??
        this.error(`No script holds ${id}.`);
      if ([answerForm, ...providers].includes(facadeModuleId ?? '') || !imports.includes(fileOf(answerForm)))
        return null;
      // Every menu would wait for the form and all its libraries, and fail with any of them.
      if (name === 'popups')
        this.error("The popups import from a task's form. Move what they share, in vite.config.ts.");
      return providers.map((id) => `import './${basename(fileOf(id))}';\n`).join('') + code;
    },
  };
}
