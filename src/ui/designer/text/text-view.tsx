import { setDiagnostics } from '@codemirror/lint';
import { Annotation, type ChangeSpec, Compartment, EditorState, type Text } from '@codemirror/state';
import { EditorView, keymap, type ViewUpdate } from '@codemirror/view';
import { useCallbackRef } from '@mantine/hooks';
import { type ReactNode, useDeferredValue, useEffect, useRef, useState } from 'react';
import { formatPath } from '../../../core/errors.ts';
import type { TextPosition } from '../../../yaml/problems.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useCatalog } from '../catalog.ts';
import type { TextHistory } from '../frame/history.ts';
import type { DefinitionKind } from '../publishing/definitions.ts';
import type { DesignIssue } from '../source.ts';
import { complete } from './completion.ts';
import { editorSetup, phrasesOf } from './setup.ts';
import classes from './text-view.module.css';

/** Where to put the cursor. Each request is a new object. */
export type TextPlace = ({ offset: number } | TextPosition) & { keepsFocus?: boolean };

interface Props {
  kind: DefinitionKind;
  label: string;
  text: string;
  history: TextHistory;
  /** Undefined while they are of an earlier text. The marks then move with what is typed. */
  issues: DesignIssue[] | undefined;
  place: TextPlace | undefined;
}

const fromOutside = Annotation.define<true>();
const wording = new Compartment();

/** The text in CodeMirror. Undo belongs to `history`, which it shares with the visual view. */
export function TextView({ kind, label, text, history, issues, place }: Props): ReactNode {
  const { t } = useI18n();
  const catalog = useCatalog();
  const host = useRef<HTMLDivElement>(null);
  const [view, setView] = useState<EditorView>();
  const completions = useCallbackRef((context: Parameters<typeof complete>[0]) =>
    complete(context, kind, catalog),
  );

  useEffect(() => {
    const element = host.current as HTMLDivElement;
    // Outside a shadow root CodeMirror adds a <style> element, which a content security policy refuses.
    const root = element.shadowRoot ?? element.attachShadow({ mode: 'open' });
    let run = {};
    function report(update: ViewUpdate): void {
      if (update.transactions.some((each) => each.annotation(fromOutside))) return;
      if (!continuesTyping(update)) run = {};
      if (!update.docChanged) return;
      const lineEnd = /\r\n?|\n/.exec(history.read().text)?.[0];
      history.type(update.state.doc.sliceString(0, undefined, lineEnd), run);
      if (!continuesTyping(update)) run = {};
    }
    const travel = (go: () => void) => (target: EditorView) => {
      go();
      show(target, history.read().text, true);
      return true;
    };
    const editor = new EditorView({
      root,
      parent: root,
      doc: withoutMark(history.read().text),
      extensions: [
        keymap.of([
          { key: 'Mod-z', run: travel(history.undo) },
          { key: 'Mod-Shift-z', run: travel(history.redo) },
          { key: 'Mod-y', run: travel(history.redo) },
        ]),
        editorSetup(completions),
        wording.of([]),
        EditorView.updateListener.of(report),
      ],
    });
    // Outside the shadow root, keys would seem to come from no field, and be taken for the page's shortcuts.
    editor.dom.addEventListener('keydown', (event) => event.key === 'Tab' || event.stopPropagation());
    editor.dom.addEventListener('focusin', () =>
      queueMicrotask(() => show(editor, history.read().text, false)),
    );
    setView(editor);
    return () => editor.destroy();
  }, [history, completions]);

  useEffect(() => {
    const words = [
      EditorState.phrases.of(phrasesOf(t)),
      EditorView.contentAttributes.of({ 'aria-label': label }),
    ];
    view?.dispatch({ effects: wording.reconfigure(words) });
  }, [view, t, label]);

  // A letter that is typed in the visual view shows there first. Entering the editor brings it up to date at once.
  const settled = useDeferredValue(text);
  useEffect(() => {
    // A render can be a key behind the editor.
    if (view && settled === history.read().text) show(view, settled, false);
  }, [view, settled, history]);

  useEffect(() => {
    if (!view || !issues) return;
    const { doc } = view.state;
    const marks = issues.map(({ path, message, isWarning, line = 1, column = 1 }) => {
      const start = offsetAt(doc, { line, column });
      const { from, to } = doc.lineAt(start);
      const severity = isWarning ? ('warning' as const) : ('error' as const);
      return {
        from: start < to ? start : from,
        to,
        severity,
        message: `${formatPath(path.slice(-1))} ${message}`.trim(),
      };
    });
    view.dispatch(setDiagnostics(view.state, marks));
  }, [view, issues]);

  useEffect(() => {
    if (!view || !place) return;
    const { doc } = view.state;
    const anchor = 'offset' in place ? Math.min(place.offset, doc.length) : offsetAt(doc, place);
    view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: 'center' }) });
    if (!place.keepsFocus) view.focus();
  }, [view, place]);

  // The attribute keeps Escape, which closes the search and the suggestions, from closing a dialog as well.
  return <div ref={host} className={classes.host} data-mantine-stop-propagation />;
}

function continuesTyping({
  transactions,
  docChanged,
  selectionSet,
  focusChanged,
  state,
  startState,
}: ViewUpdate): boolean {
  if (!docChanged) return !selectionSet && !focusChanged;
  const isKey = transactions.every(
    (each) => each.isUserEvent('input.type') || each.isUserEvent('delete.backward'),
  );
  return isKey && state.doc.lines === startState.doc.lines;
}

/** Changes only the stretch that differs, so that the cursor, the folds and the marks stay. */
function show(view: EditorView, text: string, movesCursor: boolean): void {
  const [shown, wanted] = [view.state.doc.toString(), withoutMark(text).replace(/\r\n?/g, '\n')];
  if (shown === wanted) return;
  const shorter = Math.min(shown.length, wanted.length);
  let [from, kept] = [0, 0];
  while (from < shorter && shown[from] === wanted[from]) from++;
  while (kept < shorter - from && shown.at(-1 - kept) === wanted.at(-1 - kept)) kept++;
  const end = wanted.length - kept;
  const changes: ChangeSpec = { from, to: shown.length - kept, insert: wanted.slice(from, end) };
  view.dispatch({
    changes,
    selection: movesCursor ? { anchor: end } : undefined,
    effects: EditorView.scrollIntoView(from, { yMargin: 80 }),
    annotations: fromOutside.of(true),
  });
}

function withoutMark(text: string): string {
  return text.replace(/^\uFEFF/, '');
}

function offsetAt(doc: Text, { line, column }: TextPosition): number {
  const { from, to } = doc.line(Math.min(line, doc.lines));
  return Math.min(from + column - 1, to);
}
