export type { DisplayCondition } from './conditions.ts';
export {
  type AnswerOf,
  defineForm,
  type Form,
  type FormDefinition,
  type InlineForm,
  type JsonSchema,
} from './form.ts';
