import type { Extension } from '@codemirror/state';
import { EditorView } from '@codemirror/view';

const border = '1px solid var(--bf-border)';
const radius = 'var(--mantine-radius-default)';
const tint = (color: string, percent: number): string =>
  `color-mix(in srgb, var(--bf-${color}) ${percent}%, transparent)`;

/** Takes every colour from the page's variables, so it follows dark mode and a host's theme. */
export const theme: Extension = EditorView.theme({
  '&': { height: '100%', color: 'var(--bf-text)', background: 'var(--bf-background)', fontSize: '13px' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { fontFamily: 'var(--mantine-font-family-monospace)', lineHeight: '1.6' },
  '.cm-content': { padding: '12px 0 48px', caretColor: 'var(--bf-text)' },
  '.cm-gutters': { border: 'none', color: 'var(--bf-muted)', background: 'var(--bf-background)' },
  '.cm-activeLine, .cm-activeLineGutter': { background: 'none' },
  '&.cm-focused .cm-activeLine, &.cm-focused .cm-activeLineGutter': { background: tint('accent', 7) },
  '.cm-foldGutter span': { padding: '0 4px', opacity: '0' },
  '.cm-gutters:hover .cm-foldGutter span': { opacity: '1' },
  '.cm-foldPlaceholder': {
    border,
    color: 'var(--bf-muted)',
    background: 'var(--bf-hover)',
    padding: '0 6px',
  },
  '.cm-expression, .cm-expression *': { color: 'var(--bf-warning)' },
  '.cm-specialChar': { color: 'var(--bf-danger)' },
  '&.cm-focused .cm-matchingBracket': { background: tint('text', 14) },
  '.cm-searchMatch': { background: tint('warning', 18) },
  '.cm-searchMatch-selected': { outline: '1px solid var(--bf-warning)' },

  // CodeMirror draws its marks with data: URLs, which a content security policy refuses.
  '.cm-lintRange': {
    backgroundImage: 'none',
    textDecoration: 'underline wavy 1px',
    textUnderlineOffset: '3px',
  },
  '.cm-lintRange-error': { textDecorationColor: 'var(--bf-danger)' },
  '.cm-lintRange-warning': { textDecorationColor: 'var(--bf-warning)' },
  '.cm-gutter-lint .cm-gutterElement': { padding: '6px 0 0 8px' },
  '.cm-lint-marker': { content: 'normal', width: '8px', height: '8px' },
  '.cm-lint-marker-error': { background: 'var(--bf-danger)', borderRadius: '50%' },
  '.cm-lint-marker-warning': {
    background: 'var(--bf-warning)',
    clipPath: 'polygon(50% 0, 100% 100%, 0 100%)',
  },

  '.cm-tooltip': {
    border,
    borderRadius: radius,
    background: 'var(--bf-background)',
    boxShadow: 'var(--mantine-shadow-md)',
  },
  '.cm-diagnostic, .cm-completionInfo': { maxWidth: '420px', padding: '6px 10px' },
  '.cm-diagnostic-error': { borderLeft: '3px solid var(--bf-danger)' },
  '.cm-diagnostic-warning': { borderLeft: '3px solid var(--bf-warning)' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul': {
    padding: '4px',
    maxHeight: '16em',
    fontFamily: 'var(--mantine-font-family-monospace)',
    '& > li': { padding: '4px 8px', borderRadius: radius },
    '& > li[aria-selected]': { color: 'var(--bf-text)', background: 'var(--bf-selected)' },
  },
  '.cm-completionMatchedText': { color: 'var(--bf-accent-text)', fontWeight: '600', textDecoration: 'none' },
  '.cm-completionDetail': {
    marginLeft: '12px',
    color: 'var(--bf-muted)',
    fontFamily: 'var(--mantine-font-family)',
    fontStyle: 'normal',
  },

  '.cm-panels': { zIndex: '2', color: 'var(--bf-text)', background: 'var(--bf-surface)' },
  '.cm-panels-top': { borderBottom: border },
  '.cm-panels-bottom': { borderTop: border },
  '.cm-panel.cm-search': {
    padding: '6px 32px 6px 12px',
    '& label': { display: 'inline-flex', alignItems: 'center', fontSize: '12px' },
    '& [name=close]': { top: '8px', right: '6px', width: '24px', color: 'var(--bf-muted)', fontSize: '18px' },
  },
  '.cm-textfield, .cm-button, .cm-button:active': {
    padding: '4px 8px',
    border: '1px solid var(--bf-control-border)',
    borderRadius: radius,
    color: 'var(--bf-text)',
    background: 'var(--bf-background)',
    font: 'inherit',
    fontSize: '12px',
  },
});
