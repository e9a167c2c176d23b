import { z } from 'zod';

/** A registry of our own, since zod's global one belongs to the host. */
export const componentNames = z.registry<{ id: string }>();

/** What JSON can tell of a type: each field, and whether it may be missing. */
type Outline<Value> = unknown extends Value
  ? 'anything'
  : Value extends readonly (infer Item)[]
    ? Outline<Item>[]
    : Value extends object
      ? {
          -readonly [Field in keyof Value as [Value[Field]] extends [undefined] ? never : Field]-?: {
            value: Outline<Value[Field]>;
          };
        }
      : Value;

type Agreeing<Type, Described> = [Outline<Type>, Outline<Described>] extends [
  Outline<Described>,
  Outline<Type>,
]
  ? unknown
  : { 'must describe exactly this type': Type };

/** Ties a schema to the type that the client gives, so that they cannot differ and compile. A name makes it a component. */
export function describing<Type>(
  name?: string,
): <Schema extends z.ZodType>(schema: Schema & Agreeing<Type, z.output<Schema>>) => Schema {
  return (schema) => {
    if (name) componentNames.add(schema, { id: name });
    return schema;
  };
}

/** What a method of the client resolves to. */
export type AnswerOf<Method extends (...given: never[]) => unknown> = Awaited<ReturnType<Method>>;
