const bytesPerValue = 16;

/** About how much memory the values hold. It looks at no more than `maxValues`, so it takes anything, and is quick. */
export function roughSize(values: unknown[], maxValues: number): number {
  let bytes = 0;
  for (const value of values) {
    bytes += bytesPerValue;
    if (typeof value === 'string') bytes += value.length;
    else if (ArrayBuffer.isView(value)) bytes += value.byteLength;
    else if (typeof value === 'object' && value !== null && values.length < maxValues) {
      const keys = Array.isArray(value) ? undefined : Object.keys(value);
      const count = (keys ?? (value as unknown[])).length;
      const room = Math.min(count, maxValues - values.length);
      bytes += (count - room) * bytesPerValue;
      // It calls no getter.
      for (let index = 0; index < room; index++)
        values.push(Object.getOwnPropertyDescriptor(value, keys?.[index] ?? index)?.value);
    }
  }
  return bytes;
}
