/** One line that cannot steer the terminal, whatever users' text it quotes. */
export function plainLine(text: string): string {
  return text
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .filter(Boolean)
    .join(' ')
    .replace(/\p{Cc}/gu, '\uFFFD');
}
