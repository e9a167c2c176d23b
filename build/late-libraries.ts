import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { normalizePath, type Plugin } from 'vite';

const source = (path: string): string =>
  normalizePath(fileURLToPath(new URL(`../src/${path}`, import.meta.url)));

const standIns = source('ui/forms/late/stand-ins.ts');
const providers = [source('ui/forms/late/patterns.ts'), source('ui/forms/late/markdown.ts')];
const answerForm = source('ui/answer/answer-form.tsx');

/**
 * Keeps the libraries for patterns and Markdown out of a task's form, which loads them if it needs them. Whatever
 * imports one gets its stand-in. Every other script that builds on the form's code loads both before it runs.
 */
export function lateLibraries(): Plugin {
  return {
    name: 'late-libraries',
    enforce: 'pre',
    resolveId: {
      filter: { id: /^(re2js|markdown-to-jsx\/react)$/ },
      handler: (_, importer = '') => (providers.includes(importer) ? null : standIns),
    },
    renderChunk(code, { imports, facadeModuleId }, _, { chunks }) {
      const fileOf = (id: string): string =>
        Object.values(chunks).find(({ moduleIds }) => moduleIds.includes(id))?.fileName ??
        this.error(`No script holds ${id}.`);
      if (facadeModuleId === answerForm || !imports.includes(fileOf(answerForm))) return null;
      return providers.map((id) => `import './${basename(fileOf(id))}';\n`).join('') + code;
    },
  };
}
