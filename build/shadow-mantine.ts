import { fileURLToPath } from 'node:url';
import type { Plugin } from 'vite';

const focusModule = fileURLToPath(new URL('../src/ui/common/dialogs/use-focus-return.ts', import.meta.url));

/**
 * From the document, `activeElement` and `event.target` stop at a shadow root. This patches Mantine to look inside
 * it, so that menus restore the focus, Escape closes only the innermost layer, and arrow keys find the next radio card.
 */
export function shadowMantine(): Plugin {
  return {
    name: 'shadow-mantine',
    transform: {
      filter: {
        id: /@mantine\/.*\.mjs$/,
        code: /document\.activeElement|event\.target\?\.getAttribute|\[role="radio"\]/,
      },
      handler: (code) =>
        `${code
          .replaceAll('document.activeElement', 'focusedInShadow()')
          .replace(/document(?=\.querySelectorAll\(`\[role="radio"\])/, 'event.currentTarget.getRootNode()')
          .replaceAll(
            'event.target?.getAttribute',
            '(event.nativeEvent ?? event).composedPath()[0]?.getAttribute',
          )}
import { focusedElement as focusedInShadow } from ${JSON.stringify(focusModule)};`,
    },
  };
}
