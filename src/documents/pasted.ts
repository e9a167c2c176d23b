// What a text picks up when it is copied from a web page, a chat or a word processor.

const oddSpace = String.raw`[\u00a0\u2000-\u200b\u202f\u205f\u3000\ufeff]`;
/** Where YAML would have taken an ordinary space for layout: around a value, or beside its marks. */
const misplacedSpace = new RegExp(`(?<=^|^-|:)${oddSpace}|${oddSpace}(?=#|$)`);
const openingFence = /^(`{3,}|~{3,})[ \w]*(?=\n)/;
const strayFence = /^```/m;

/** Takes a Markdown fence from around the whole text, leaving all else in its place. */
export function unfenced(text: string): string {
  const start = text.length - text.trimStart().length;
  const [opening, fence] = openingFence.exec(text.slice(start)) ?? [];
  const trimmed = text.trimEnd();
  if (!opening || !trimmed.endsWith(`\n${fence}`)) return text;
  return text.slice(0, start) + trimmed.slice(start + opening.length, trimmed.lastIndexOf('\n') + 1);
}

/** Looks into unquoted text, where YAML would silently take either as part of a key or a value. */
export function pastingSlip(plain: string): { problem: string; index: number } | undefined {
  const fence = plain.search(strayFence);
  if (fence >= 0)
    return { problem: 'This is a Markdown fence. Keep only what is between the fences', index: fence };
  const index = plain.search(misplacedSpace);
  if (index < 0) return undefined;
  const code = plain.charCodeAt(index).toString(16).toUpperCase().padStart(4, '0');
  return {
    problem: `This is a no-break or other special space (U+${code}). Replace each with an ordinary one, or put quotes around text that needs it`,
    index,
  };
}
