import { autocompletion, type CompletionSource } from '@codemirror/autocomplete';
import { defaultKeymap } from '@codemirror/commands';
import { yaml } from '@codemirror/lang-yaml';
import {
  bracketMatching,
  foldGutter,
  foldKeymap,
  HighlightStyle,
  syntaxHighlighting,
} from '@codemirror/language';
import { lintGutter, nextDiagnostic, previousDiagnostic } from '@codemirror/lint';
import { search, searchKeymap } from '@codemirror/search';
import type { Extension } from '@codemirror/state';
import {
  Decoration,
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  MatchDecorator,
  tooltips,
  ViewPlugin,
} from '@codemirror/view';
import { tags } from '@lezer/highlight';
import type { Translator } from '../../i18n/i18n.tsx';
import { theme } from './theme.ts';

const colors = HighlightStyle.define([
  { tag: [tags.propertyName, tags.definition(tags.propertyName)], color: 'var(--bf-accent-text)' },
  { tag: [tags.string, tags.special(tags.string)], color: 'var(--bf-success)' },
  { tag: [tags.labelName, tags.typeName, tags.keyword], color: 'var(--bf-danger)' },
  { tag: [tags.separator, tags.punctuation, tags.bracket, tags.meta], color: 'var(--bf-muted)' },
  { tag: tags.comment, color: 'var(--bf-muted)', fontStyle: 'italic' },
]);

const expressions = new MatchDecorator({
  regexp: /\$\{[^}]*\}/g,
  decoration: Decoration.mark({ class: 'cm-expression' }),
});

const markExpressions = ViewPlugin.define(
  (view) => ({
    marks: expressions.createDeco(view),
    update(update) {
      this.marks = expressions.updateDeco(update, this.marks);
    },
  }),
  { decorations: ({ marks }) => marks },
);

/** Tab is left unbound, so that it always leaves the editor. */
export function editorSetup(completions: CompletionSource): Extension {
  return [
    theme,
    lintGutter(),
    lineNumbers(),
    foldGutter(),
    highlightSpecialChars({ addSpecialChars: /[\u00a0\u202f]/ }),
    highlightActiveLine(),
    highlightActiveLineGutter(),
    EditorView.lineWrapping,
    // Without it, checkers of accessibility find nothing in the scrolling area that takes the focus.
    EditorView.contentAttributes.of({ tabindex: '0' }),
    yaml(),
    syntaxHighlighting(colors),
    markExpressions,
    bracketMatching(),
    search({ top: true }),
    // A host's page may have room below the designer, but would cut off what opens there.
    tooltips({
      tooltipSpace({ dom }) {
        const { top, bottom } = dom.getBoundingClientRect();
        return { top: Math.max(top, 0), bottom: Math.min(bottom, innerHeight), left: 0, right: innerWidth };
      },
    }),
    autocompletion({ override: [completions], icons: false }),
    keymap.of([
      ...defaultKeymap,
      ...searchKeymap,
      ...foldKeymap,
      { key: 'F8', run: nextDiagnostic, shift: previousDiagnostic },
    ]),
  ];
}

/** CodeMirror's own texts. It puts a value in place of `$`. */
export function phrasesOf(t: Translator): Record<string, string> {
  return {
    Find: t('Find'),
    Replace: t('Replace with'),
    next: t('Next'),
    previous: t('Previous'),
    all: t('Select all'),
    'match case': t('Match case'),
    regexp: t('Regular expression'),
    'by word': t('Whole words'),
    replace: t('Replace'),
    'replace all': t('Replace all'),
    close: t('Close'),
    'current match': t('Current match'),
    'on line': t('on line'),
    'replaced match on line $': t('Replaced on line {line}', { line: '$' }),
    'replaced $ matches': t('Replaced: {number}', { number: '$' }),
    'Go to line': t('Go to line'),
    go: t('Go'),
    Completions: t('Suggestions'),
    'Control character': t('Invisible character'),
    'Selection deleted': t('Selection deleted'),
    'Fold line': t('Fold'),
    'Unfold line': t('Unfold'),
    unfold: t('Unfold'),
    'folded code': t('Folded text'),
    'Folded lines': t('Folded lines'),
    'Unfolded lines': t('Unfolded lines'),
    to: t('to'),
  };
}
