import { BatonflowError, fieldError, formatPath } from '../core/errors.ts';
import type { DurableContext } from '../core/identity.ts';
import { limits } from '../core/limits.ts';

/**
 * A value as it is stored: `{"json": ...}`, with a `"types"` list naming the places where JSON alone would
 * have lost something. An envelope with other keys is free for other encodings.
 */
export type Encoded = string & { readonly encoded: unique symbol };

type Path = (string | number)[];
type Marker = [path: Path, type: keyof typeof revivers];

const revivers = {
  undefined: (): undefined => undefined,
  date: (iso: string): Date => new Date(iso),
  bigint: (digits: string): bigint => BigInt(digits),
  '-0': (): number => -0,
};

/** Encodes a user's value, within the limits. `subject` starts the error's sentence, as in "The input". */
export function encode(value: unknown, subject: string): Encoded {
  return new Encoder(subject, limits.maxPayloadBytes, limits.maxPayloadDepth).encode(value);
}

/** The limits apply to the carrier as a whole. Returns undefined for an empty context. */
export function encodeContext(context: DurableContext): Encoded | undefined {
  if (Object.keys(context).length === 0) return undefined;
  encode({ context }, 'The carrier');
  return encodeOwn(context);
}

/** Encodes a value that Batonflow put together from parts which were each within the limits. */
export function encodeOwn(value: unknown): Encoded {
  return new Encoder('A value', Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY).encode(value);
}

export function decode<Value = unknown>(encoded: Encoded): Value {
  const envelope = JSON.parse(encoded) as { json: Value; types?: Marker[] };
  for (const [path, type] of envelope.types ?? []) {
    let holder = envelope as Record<string, unknown>;
    let key: string | number = 'json';
    for (const segment of path) [holder, key] = [holder[key] as Record<string, unknown>, segment];
    holder[key] = revivers[type](holder[key] as string);
  }
  return envelope.json;
}

/** A user's value as JSON would carry it: a Date as ISO text, a bigint as digits, and no undefined fields. */
export function toJson(value: unknown, subject: string): unknown {
  encode(value, subject);
  return JSON.parse(stringify(value) ?? 'null');
}

export function stringify(value: unknown): string {
  return JSON.stringify(value, (_key, field: unknown) => (typeof field === 'bigint' ? String(field) : field));
}

/** A short text that needs no escape, such as most keys. Quoting it costs a fraction of `JSON.stringify`. */
const isPlain = /^[\w -]{0,40}$/;

class Encoder {
  readonly #subject: string;
  readonly #maxBytes: number;
  readonly #maxDepth: number;
  readonly #path: Path = [];
  readonly #ancestors: object[] = [];
  readonly #markers: string[] = [];
  #length = 0;

  constructor(subject: string, maxBytes: number, maxDepth: number) {
    this.#subject = subject;
    this.#maxBytes = maxBytes;
    this.#maxDepth = maxDepth;
  }

  encode(value: unknown): Encoded {
    const json = this.#write(value);
    if (Buffer.byteLength(json) > this.#maxBytes) throw this.#tooLarge();
    const types = this.#markers.length > 0 ? `,"types":[${this.#markers.join(',')}]` : '';
    return `{"json":${json}${types}}` as Encoded;
  }

  #write(value: unknown): string {
    switch (typeof value) {
      case 'string':
        return this.#quote(value);
      case 'boolean':
        return this.#count(String(value));
      case 'number':
        if (!Number.isFinite(value)) throw this.#refuse(`is ${value}`);
        return Object.is(value, -0) ? this.#mark('-0', '0') : this.#count(String(value));
      case 'bigint':
        return this.#mark('bigint', `"${value}"`);
      case 'undefined':
        return this.#mark('undefined', 'null');
      case 'object':
        return value === null ? this.#count('null') : this.#writeObject(value);
      default:
        throw this.#refuse(`is a ${typeof value}`);
    }
  }

  #writeObject(value: object): string {
    if (Object.prototype.toString.call(value) === '[object Date]') {
      if (Number.isNaN((value as Date).getTime())) throw this.#refuse('is an invalid Date');
      return this.#mark('date', `"${(value as Date).toISOString()}"`);
    }
    if (this.#ancestors.includes(value)) throw this.#refuse('refers back to an object that contains it');
    if (this.#ancestors.push(value) > this.#maxDepth) {
      throw this.#refuse(`is nested more than ${this.#maxDepth} levels deep`);
    }
    const json = Array.isArray(value) ? this.#writeArray(value) : this.#writeFields(value);
    this.#ancestors.pop();
    return json;
  }

  #writeArray(array: unknown[]): string {
    let items = '';
    for (let index = 0; index < array.length; index++)
      items += `${items && ','}${this.#writeAt(index, array[index])}`;
    const named = Object.keys(array).find((key) => !/^\d+$/.test(key));
    if (named !== undefined) throw this.#refuse(`is an array with the extra property "${named}"`);
    return `${this.#count('[')}${items}]`;
  }

  #writeFields(object: object): string {
    const prototype = Object.getPrototypeOf(object);
    if (prototype !== null && Object.getPrototypeOf(prototype) !== null) {
      throw this.#refuse(`is an instance of ${prototype.constructor?.name || 'a class'}`);
    }
    if (Object.getOwnPropertySymbols(object).some((key) => ({}).propertyIsEnumerable.call(object, key))) {
      throw this.#refuse('has a symbol as a key');
    }
    let fields = '';
    for (const key of Object.keys(object))
      fields += `${fields && ','}${this.#quote(key)}:${this.#writeAt(key, object[key as keyof object])}`;
    return `${this.#count('{')}${fields}}`;
  }

  #writeAt(segment: string | number, value: unknown): string {
    this.#path.push(segment);
    const json = this.#write(value);
    this.#path.pop();
    return json;
  }

  #quote(text: string): string {
    if (text.length > this.#maxBytes) throw this.#tooLarge();
    return this.#count(isPlain.test(text) ? `"${text}"` : JSON.stringify(text));
  }

  #mark(type: Marker[1], json: string): string {
    this.#markers.push(this.#count(JSON.stringify([this.#path, type])));
    return this.#count(json);
  }

  /** Keeps a running total, so that a huge value is refused before it has been read to its end. */
  #count(text: string): string {
    this.#length += text.length;
    if (this.#length > this.#maxBytes) throw this.#tooLarge();
    return text;
  }

  #tooLarge(): BatonflowError {
    return new BatonflowError(
      'payload_too_large',
      `${this.#subject} is larger than ${this.#maxBytes} bytes as JSON. Store it elsewhere and pass a reference.`,
    );
  }

  #refuse(problem: string): BatonflowError {
    const error = fieldError('unstorable_value', `${this.#subject} cannot be stored`, [
      { path: formatPath(this.#path), message: this.#path.length > 0 ? problem : `it ${problem}` },
    ]);
    error.message += ' Use JSON values, Date, bigint and undefined.';
    return error;
  }
}
