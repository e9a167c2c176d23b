export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Turns a name in code, such as `orderNumber` or `order_number`, into "Order number". */
export function humanize(name: string): string {
  const words = name
    .replace(/(\p{Ll}|\d)(\p{Lu})/gu, '$1 $2')
    .replace(/[_.-]+/g, ' ')
    .replace(/ \p{Lu}(?=\p{Ll})/gu, (start) => start.toLowerCase());
  return capitalize(words.trim()) || name;
}
