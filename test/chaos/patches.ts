import { register } from 'node:module';

/** The text of a module of the build, with its patches. It throws if one no longer fits, so that none is silently lost. */
export function patched(source, { file, replacements }) {
  return replacements.reduce((text, [old, replacement]) => {
    if (!text.includes(old)) throw new Error(`dist/${file} no longer has: ${old}`);
    return text.replaceAll(old, replacement);
  }, source);
}

/** Changes modules of the build as this process loads them. Their files stay as they are. */
export function loadPatched(patches) {
  const hooks = `
    export async function load(url, context, next) {
      const loaded = await next(url, context);
      const patch = ${JSON.stringify(patches)}.find(({ file }) => url.endsWith('/dist/' + file));
      return patch ? { ...loaded, source: (${patched})(String(loaded.source), patch) } : loaded;
    }`;
  register(`data:text/javascript,${encodeURIComponent(hooks)}`);
}
