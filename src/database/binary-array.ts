// Arrays in PostgreSQL's binary format. The text format escapes every quote of every payload, and reads it back.

export type ColumnValue = string | number | boolean | null | undefined;

const elementTypes = {
  boolean: { typeId: 16, bytes: 1 },
  bigint: { typeId: 20, bytes: 8 },
  int: { typeId: 23, bytes: 4 },
  text: { typeId: 25, bytes: 0 },
  timestamptz: { typeId: 1184, bytes: 8 },
  uuid: { typeId: 2950, bytes: 16 },
};

export type ColumnType = keyof typeof elementTypes;

const postgresEpochMs = Date.UTC(2000, 0, 1);
const headerBytes = 20;
const blockBytes = 64 * 1024;

/** Memory that arrays are cut from, since a buffer of its own would cost an array more than filling it. */
class Block {
  readonly buffer: Buffer;
  readonly view: DataView;
  used = 0;

  constructor(bytes: number) {
    this.buffer = Buffer.allocUnsafeSlow(bytes);
    this.view = new DataView(this.buffer.buffer);
  }
}

let shared = new Block(0);

// This runs for every column of every batch, so it makes no list, string or iterator of its own.
export function encodeArray(type: ColumnType, values: readonly ColumnValue[]): Buffer {
  const { typeId, bytes } = elementTypes[type];
  const block = blockWith(headerBytes + (4 + bytes) * values.length + (bytes ? 0 : maxTextBytes(values)));
  const { buffer, view, used: start } = block;
  let hasNull = false;
  let at = start + headerBytes;
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    const valueAt = at + 4;
    let length = bytes;
    if (value == null) {
      hasNull = true;
      length = -1;
    } else if (type === 'text') length = writeText(buffer, value as string, valueAt);
    else if (type === 'uuid') writeUuid(buffer, value as string, valueAt);
    else if (type === 'int') buffer.writeInt32BE(value as number, valueAt);
    else if (type === 'boolean') view.setInt8(valueAt, value ? 1 : 0);
    else if (type === 'bigint') writeProduct(block, value as number, 1, valueAt);
    else writeProduct(block, (value as number) - postgresEpochMs, 1000, valueAt);
    view.setInt32(at, length);
    at = valueAt + Math.max(length, 0);
  }
  // One dimension, whether any element is null, the elements' type, their number, and the first index.
  view.setInt32(start, 1);
  view.setInt32(start + 4, hasNull ? 1 : 0);
  view.setInt32(start + 8, typeId);
  view.setInt32(start + 12, values.length);
  view.setInt32(start + 16, 1);
  block.used = at;
  return buffer.subarray(start, at);
}

function blockWith(freeBytes: number): Block {
  if (freeBytes > blockBytes) return new Block(freeBytes);
  if (shared.used + freeBytes > shared.buffer.length) shared = new Block(blockBytes);
  return shared;
}

/** A code unit takes three bytes at most. Only texts that are too long to waste that much room on are measured. */
function maxTextBytes(texts: readonly ColumnValue[]): number {
  let bytes = 0;
  for (let index = 0; index < texts.length; index++) {
    const text = texts[index];
    if (text == null) continue;
    const isShort = typeof text === 'string' && bytes + 3 * text.length < blockBytes / 2;
    bytes += isShort ? 3 * text.length : Buffer.byteLength(text as string);
  }
  return bytes;
}

/** Returns the number of bytes. For a short text, the call into Node would cost more than the copying. */
function writeText(buffer: Buffer, text: string, at: number): number {
  if (text.length > 24) return buffer.write(text, at);
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code > 127) return buffer.write(text, at);
    buffer[at + index] = code;
  }
  return text.length;
}

/** As 64 bits. It throws unless `value` is whole and the product fits. */
function writeProduct({ buffer, view }: Block, value: number, factor: number, at: number): void {
  const product = value * factor;
  if (Number.isInteger(value) && Number.isSafeInteger(product)) {
    view.setInt32(at, Math.floor(product / 2 ** 32));
    view.setUint32(at + 4, product >>> 0);
  } else buffer.writeBigInt64BE(BigInt(value) * BigInt(factor), at);
}

const hexPairsOfUuid = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];
const hexDigit = (code: number): number => (code & 15) + (code >> 6) * 9;

function writeUuid(buffer: Buffer, uuid: string, at: number): void {
  for (let index = 0; index < 16; index++) {
    const pair = hexPairsOfUuid[index] as number;
    buffer[at + index] = hexDigit(uuid.charCodeAt(pair)) * 16 + hexDigit(uuid.charCodeAt(pair + 1));
  }
}
