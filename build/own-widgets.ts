import type { Plugin } from 'vite';

/** Leaves out RJSF's widgets, which it always registers. `ui/forms/rjsf/theme.tsx` replaces all but the hidden one. */
export function ownWidgets(): Plugin {
  return {
    name: 'own-widgets',
    load: {
      filter: { id: /@rjsf\/core\/lib\/components\/widgets\/index\.js$/ },
      handler: () =>
        `import HiddenWidget from './HiddenWidget.js';\nexport default () => ({ HiddenWidget });`,
    },
  };
}
