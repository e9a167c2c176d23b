import { CST, type ErrorCode, type YAMLError } from 'yaml';

// The library names the rule that a text breaks, at the place where it noticed. People need the cause, where it is.

interface SyntaxProblem {
  message: string;
  offset: number;
}

const quoteIt = 'If it is text, put straight quotes (") around all of it';
const uneven =
  'This line is not indented like the others that it belongs with. Add or remove spaces at its start, so that they line up';
const colonInText =
  'A colon and a space in this text are read as the start of another setting. Put straight quotes (") around the text, or give that setting a line of its own';
const noColon =
  'This line is not written as "name: value". Put a colon and a space after the name, or indent the line further if it continues the text above';
const curlyQuotes =
  'These are curly quotes, as a word processor writes them. Replace each with a straight one (")';
const misplaced = `Something here is out of place. Look for a missing or extra quote, bracket, comma or colon. ${quoteIt}`;
const marked = `A value that begins with &, * or ! has a special meaning. ${quoteIt}`;
const tagged = `A value that begins with ! is read as a tag, and this one cannot be used. ${quoteIt}`;
const oddName =
  'This cannot be the name of a setting. Write a short name, then a colon, a space and the value';

const byCode: Record<ErrorCode, string> = {
  ALIAS_PROPS: marked,
  BAD_ALIAS: marked,
  BAD_COLLECTION_TYPE: tagged,
  BAD_DIRECTIVE:
    'A line that begins with % is read as an instruction. Remove it, or begin it with # to make it a comment',
  BAD_DQ_ESCAPE:
    'A backslash between double quotes has a special meaning. Write it twice (\\\\) to get one backslash',
  BAD_INDENT: uneven,
  BAD_PROP_ORDER: marked,
  BAD_SCALAR_START: misplaced,
  BLOCK_AS_IMPLICIT_KEY: colonInText,
  BLOCK_IN_FLOW:
    'Between brackets, items are separated by commas and have no dash. Add the missing comma, or put straight quotes (") around text that has a colon',
  DUPLICATE_KEY: 'This setting is given twice. Remove one of the two',
  IMPOSSIBLE: misplaced,
  KEY_OVER_1024_CHARS: oddName,
  MISSING_CHAR: misplaced,
  MULTILINE_IMPLICIT_KEY: noColon,
  MULTIPLE_ANCHORS: marked,
  MULTIPLE_DOCS: 'A second document begins. Publish one at a time',
  MULTIPLE_TAGS: tagged,
  NON_STRING_KEY: oddName,
  RESOURCE_EXHAUSTION: 'The text is nested too deeply. Use fewer levels',
  TAB_AS_INDENT: 'This line is indented with a tab. Use spaces instead, two for each level',
  TAG_RESOLVE_FAILED: tagged,
  UNEXPECTED_TOKEN: misplaced,
};

/** Some codes have several causes, which only the library's wording tells apart. */
const byWording: [RegExp, string][] = [
  [/^Implicit map keys need/, noColon],
  [
    /^Sequence item without/,
    'This line stands among the items of a list. Begin it with "- ", or indent it to line up with the settings of its item',
  ],
  [/^A block sequence may not|^Unexpected seq-item-ind/, uneven],
  [/^Missing , /, 'A comma is missing before this. Put one between each two items'],
  [/^Missing space after :/, 'A space is missing after this colon. Add one'],
  [/^Unexpected (,|empty item)/, 'This comma has no item before it. Remove it'],
  [/^Comments must be/, 'A comment needs a space before its #. Add one, or move the # inside the quotes'],
  [/^Missing directives-end/, byCode.BAD_DIRECTIVE],
  [
    /^Unexpected block-seq-ind/,
    `A list cannot begin on the line of its name. Put each "- " item on a line of its own. ${quoteIt}`,
  ],
  [
    /^Unexpected flow-(map|seq)-end/,
    `This bracket closes nothing. Remove it, or add the one that opens it. ${quoteIt}`,
  ],
];

/** Says what probably caused the library's error, and how to correct it. */
export function explainSyntaxError(error: YAMLError, text: string, tokens: CST.Token[]): SyntaxProblem {
  const { code, message: wording, pos } = error;
  const [offset] = pos;
  const start = text.slice(0, offset).lastIndexOf('\n') + 1;
  const [line = ''] = text.slice(start).split('\n', 1);
  const [before, after] = [line.slice(0, offset - start), line.slice(offset - start)];
  const here = (message: string): SyntaxProblem => ({ message, offset });
  if (code === 'TAB_AS_INDENT' || code === 'BAD_DQ_ESCAPE') return here(byCode[code]);

  const unclosed = findUnclosed(tokens, offset, /end with a [\]}]/.test(wording));
  if (unclosed) return unclosed;
  const curly = /(?<=(?:^|[:,[{-]) {0,80})[“”„‘]/.exec(line);
  if (curly) return { message: curlyQuotes, offset: start + curly.index };
  if (code === 'BAD_SCALAR_START' || /^Block scalar header|^Not a YAML token/.test(wording)) {
    const first = code === 'BAD_SCALAR_START' ? after[0] : /[|>]/.exec(line)?.[0];
    if (first) return here(`A value cannot begin with ${first}. ${quoteIt}`);
  }
  if (wording.startsWith('Nested mappings') && !/:(\s|$)/.test(after.replace(/ #.*/, ''))) {
    // The next line is indented too far, and so was read as more of this value.
    const next = /^[ \t]*[^\s#]/m.exec(text.slice(start + line.length));
    if (next) return { message: uneven, offset: start + line.length + next.index + next[0].length - 1 };
  }
  if (code === 'MULTILINE_IMPLICIT_KEY' && /:\s*$/.test(before))
    return here('A comma is missing at the end of this line. Put one between each two items');
  if (wording.startsWith('Implicit') && line.trimStart().startsWith('- ') && before.trim() === '')
    return here(uneven);
  if (code === 'UNEXPECTED_TOKEN' && before.trim() === '' && !/^[\]}]/.test(after)) return here(uneven);
  if (wording.endsWith('at node end') && /["'\]}]$/.test(before.trimEnd()))
    return here(afterEnd(before, after));
  return here(byWording.find(([pattern]) => pattern.test(wording))?.[1] ?? byCode[code]);
}

/** For what follows a closing quote or bracket on its line. */
function afterEnd(before: string, after: string): string {
  if (after.startsWith(',')) return 'A comma does not belong here. Remove it, or put [ and ] around a list';
  return /["']$/.test(before.trimEnd())
    ? 'The text goes on after its closing quote. Put the other kind of quotes around all of it, or add the comma that is missing between two items'
    : `A value that begins with { or [ must end at its closing bracket. ${quoteIt}`;
}

/** The quote or bracket that is still open at `offset`. The library reports where it gave up, often lines later. */
function findUnclosed(tokens: CST.Token[], offset: number, lacksBracket: boolean): SyntaxProblem | undefined {
  let [quote, bracket]: (SyntaxProblem | undefined)[] = [];
  const look = (token: CST.Token | null | undefined): void => {
    if (!token || token.offset > offset) return;
    if (token.type === 'single-quoted-scalar' || token.type === 'double-quoted-scalar') {
      const { source } = token;
      const mark = source.charAt(0);
      const isOpen = source.length === 1 || !source.endsWith(mark) || source.includes('\n');
      const message = `This quote is not closed on its line. Put a straight ${mark} at the end of the text`;
      if (isOpen && offset <= token.offset + source.length) quote ??= { message, offset: token.offset };
    } else if (token.type === 'flow-collection' && lacksBracket) {
      const closing = token.start.source === '[' ? ']' : '}';
      const message = `This ${token.start.source} is not closed. Add the missing ${closing}, and indent the lines between the two. ${quoteIt}`;
      // The innermost comes last.
      if (token.end[0]?.source !== closing) bracket = { message, offset: token.offset };
    }
  };
  for (const token of tokens)
    if (token.type === 'document')
      CST.visit(token, ({ key, value }) => {
        look(key);
        look(value);
      });
  return quote ?? bracket;
}
