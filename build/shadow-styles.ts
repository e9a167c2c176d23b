import { fileURLToPath } from 'node:url';
import type { Plugin } from 'vite';

const stylesModule = fileURLToPath(new URL('../src/ui/embedded/shadow-styles.ts', import.meta.url));

// These must come before the styles of components, whichever module runs first.
const foundations = ['@mantine/core/styles.layer.css', 'theme/theme.css'];

/** Makes each style sheet a part of the script that imports it, so that it loads with that script and no sooner. */
export function shadowStyles(): Plugin[] {
  const sheets = new Map<string, string>();
  const filter = { id: /\.css$/ };
  return [
    {
      // By now the class names of a CSS module are final.
      name: 'shadow-styles:take',
      transform: {
        filter,
        handler(css, id) {
          sheets.set(id, forShadowRoot(css));
          return '';
        },
      },
    },
    {
      // By now it is a script, which exports those names.
      name: 'shadow-styles:add',
      transform: {
        filter,
        order: 'post',
        handler(code, id) {
          const sheet = foundations.some((name) => id.endsWith(name)) ? 'foundations' : 'components';
          return {
            code: `import { addStyles } from ${JSON.stringify(stylesModule)};
addStyles('${sheet}', ${JSON.stringify(sheets.get(id))});
${code}`,
            moduleSideEffects: true,
          };
        },
      },
    },
  ];
}

function forShadowRoot(css: string): string {
  return (
    css
      .replace(/\/\*.*?\*\//gs, '')
      .replace(/\s+/g, ' ')
      .replace(/ ?([{};]) ?/g, '$1')
      // The host's rules override `:host` rules, but cannot reach an element inside the shadow root.
      .replace(/:host(?:\(([^)]*)\))?/g, '.batonflow$1')
      // `rem` follows the host's root font size, and the scale compensates. Mantine's own lengths already use it.
      .replace(
        /@(?:media|container)[^{]*|(-?\d*\.?\d+)rem\b(?! ?\* ?var\(--mantine-scale)/g,
        (whole, rems) => (Number(rems) ? `calc(${whole} * var(--mantine-scale))` : whole),
      )
  );
}
