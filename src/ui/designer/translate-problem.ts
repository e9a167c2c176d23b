import { memoize } from '../../forms/json.ts';
import type { Translator } from '../i18n/i18n.tsx';
import { checkSentences } from './check-sentences.ts';

// A check's message is put together from sentences, and each one's English text is both its key and its pattern.

const placeholder = /\{(\w+)\}/g;
/** These hold more of the check's own words. The others hold the author's, which stay as they are. */
const nested = new Set(['problem', 'kind', 'otherKind', 'taker']);
/** A stop between quotes is part of a value, and `??` is an operator. */
const sentence = /((?:"[^"]*"|.)+?)((?:\.|(?<!\?)\?)(?: |$)|$)/gs;
/** A message may end with the keys to write, which mean nothing in the visual editors. */
const keysToWrite = /\. In YAML, .*$/s;
/** `"Cost" (input.cost)` and `contextData.cost`, after a word that says what is done with the value. */
const labelledValue = /\b(needs "[^"]*") \([^()]*\)(?=, )/g;
const valuePath = /\b(reads|needs|compares) (?:input|contextData)\.([\w.]+)(?=, | with )/g;
const maxLength = 2000;

const patterns = checkSentences((text) => text).map((english) => {
  const escaped = english.replace(/[.*+?^$()|[\]\\]/g, '\\$&');
  return new RegExp(`^${escaped.replace(placeholder, '(?<$1>.+?)')}$`, 's');
});

const translationsOf = memoize((t: Translator) => checkSentences(t));

/** Translates the sentences of a check's message that are known, and leaves the others in English. It drops what only YAML needs. */
export function translateProblem(t: Translator, message: string): string {
  function translate(text: string): string {
    for (const [index, pattern] of patterns.entries()) {
      const found = pattern.exec(text);
      if (!found) continue;
      return (translationsOf(t)[index] ?? text).replace(placeholder, (whole, name: string) => {
        const value = found.groups?.[name] ?? whole;
        return nested.has(name) ? translate(value) : value;
      });
    }
    return text;
  }
  if (message.length > maxLength) return message;
  return message
    .replace(keysToWrite, '')
    .replace(labelledValue, '$1')
    .replace(valuePath, '$1 "$2"')
    .replace(sentence, (_, text: string, stop: string) => translate(text) + stop);
}
