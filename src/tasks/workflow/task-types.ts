import type { AnswerOf, FormOrSchema } from '../../forms/form.ts';
import type { KnownName } from '../../workflow/names.ts';

/**
 * The form of each task type, for the compiler. Once you add yours by augmentation, a misspelt `taskType` does not
 * compile, and an answer has the type of its form.
 */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be augmented
export interface TaskTypes {}

/** A key of `TaskTypes`, or a name that is known only at run time. Any name, until `TaskTypes` has one. */
export type TaskType<Given extends string> = KnownName<Given, keyof TaskTypes & string>;

/** The answer to a task of this type. */
export type AnswerTo<Type> = Type extends keyof TaskTypes
  ? TaskTypes[Type] extends infer Form extends FormOrSchema
    ? AnswerOf<Form>
    : Record<string, unknown>
  : Record<string, unknown>;
