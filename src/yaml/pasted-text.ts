/** In JSON, replaces the comments, tabs and no-break spaces between values with spaces, so that it is valid YAML. */
export function blankJsonExtras(text: string): string {
  if (!/^\s*[{/]/.test(text)) return text;
  const stringOrExtra = /"[^"\\]*(?:\\.[^"\\]*)*"?|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|[\t\u00a0]/g;
  const blanked = text.replace(stringOrExtra, (found) =>
    found[0] === '"' ? found : found.replace(/./g, ' '),
  );
  try {
    JSON.parse(blanked);
    return blanked;
  } catch {
    return text;
  }
}
