import type { CompletionContext, CompletionResult } from '@codemirror/autocomplete';
import { writeScalar } from '../../../yaml/edit/write.ts';
import type { Catalog } from '../catalog.ts';
import type { DefinitionKind } from '../publishing/definitions.ts';
import { type Suggestion, suggestionsAt } from './suggestions.ts';

/** A colon belongs to a word only after `ui`. */
const word = /(ui:)?[\w.-]*/;
const wholeWord = new RegExp(`^${word.source}$`);

/** Suggests as a word or an expression is begun, and on Ctrl+Space. */
export function complete(
  context: CompletionContext,
  kind: DefinitionKind,
  catalog: Catalog,
): CompletionResult | null {
  const { state, pos, explicit } = context;
  const from = context.matchBefore(word)?.from ?? pos;
  const line = state.doc.lineAt(pos);
  const [before, after] = [state.sliceDoc(line.from, from), state.sliceDoc(pos, line.to)];
  if (!explicit && !/^\w/.test(state.sliceDoc(from, pos)) && !before.endsWith('${')) return null;
  const text = state.doc.toString();
  const suggestions = suggestionsAt(text, { from, to: pos }, kind, catalog);
  const isQuoted = /["']$/.test(before);
  const isJson = /^\s*[{/]/.test(text);

  function written({ type, label }: Suggestion): string {
    if (type === 'expression') return before.endsWith('${') && !after.includes('}') ? `${label}}` : label;
    if (isQuoted || label === 'true' || label === 'false') return label;
    const scalar = writeScalar(label, isJson, true);
    return type === 'key' && !after.startsWith(':') ? `${scalar}: ` : scalar;
  }

  const options = suggestions.map((each) => ({ ...each, apply: written(each) }));
  // Also without options, or the whole text would be read again for each letter of the word.
  return { from, options, validFor: wholeWord };
}
