const bytesPerValue = 16;

/** About how much memory the values hold. It looks at no more than `maxValues`, so it takes anything, and is quick. */
export function roughSize(values: unknown[], maxValues: number): number {
  let bytes = 0;
  for (const value of values) {
    bytes += bytesPerValue;
    if (typeof value === 'string') bytes += value.length;
    else if (ArrayBuffer.isView(value)) bytes += value.byteLength;
    else if (typeof value === 'object' && value !== null && values.length < maxValues) {
      const fields = Array.isArray(value) ? value : ownValuesOf(value);
      const room = maxValues - values.length;
      bytes += Math.max(fields.length - room, 0) * bytesPerValue;
      for (const field of fields.slice(0, room)) values.push(field);
    }
  }
  return bytes;
}

/** It calls no getter. */
function ownValuesOf(object: object): unknown[] {
  return Object.keys(object).map((key) => Object.getOwnPropertyDescriptor(object, key)?.value);
}
