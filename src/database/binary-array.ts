// Arrays in PostgreSQL's binary format. The text format escapes every quote of every payload, and reads it back.

export type ColumnValue = string | number | boolean | null | undefined;

interface ElementType {
  typeId: number;
  /** Left out for text. */
  bytes?: number;
  write(buffer: Buffer, value: never, at: number): void;
}

const postgresEpochMs = Date.UTC(2000, 0, 1);

const elementTypes = {
  boolean: {
    typeId: 16,
    bytes: 1,
    write: (buffer, value: boolean, at) => buffer.writeInt8(Number(value), at),
  },
  bigint: {
    typeId: 20,
    bytes: 8,
    write: (buffer, value: number, at) => buffer.writeBigInt64BE(BigInt(value), at),
  },
  int: { typeId: 23, bytes: 4, write: (buffer, value: number, at) => buffer.writeInt32BE(value, at) },
  text: { typeId: 25, write: (buffer, value: string, at) => buffer.write(value, at) },
  timestamptz: {
    typeId: 1184,
    bytes: 8,
    write: (buffer, epochMs: number, at) =>
      buffer.writeBigInt64BE(BigInt(epochMs - postgresEpochMs) * 1000n, at),
  },
  uuid: {
    typeId: 2950,
    bytes: 16,
    write: (buffer, value: string, at) => buffer.write(value.replaceAll('-', ''), at, 16, 'hex'),
  },
} satisfies Record<string, ElementType>;

export type ColumnType = keyof typeof elementTypes;

export function encodeArray(type: ColumnType, values: readonly ColumnValue[]): Buffer {
  const { typeId, bytes, write }: ElementType = elementTypes[type];
  const lengths = values.map((value) => (value == null ? -1 : (bytes ?? Buffer.byteLength(value as string))));
  // One dimension, whether any element is null, the elements' type, their number, and the first index.
  const header = [1, Number(lengths.includes(-1)), typeId, values.length, 1];
  const buffer = Buffer.allocUnsafe(
    lengths.reduce((sum, length) => sum + 4 + Math.max(length, 0), 4 * header.length),
  );
  let at = 0;
  for (const field of header) at = buffer.writeInt32BE(field, at);
  lengths.forEach((length, index) => {
    at = buffer.writeInt32BE(length, at);
    if (length <= 0) return;
    write(buffer, values[index] as never, at);
    at += length;
  });
  return buffer;
}
